import os
import random

import pytest

from nmtsmt.moses_wrappers.installation import ALL_PROGRAMS, OSM_PROGRAMS, Moses, find_moses
from nmtsmt.smt.lm.estimate import train_lm
from nmtsmt.smt.settings import TrainingSettings
from nmtsmt.smt.train import train_smt

NOUNS = {"gato": "cat", "perro": "dog", "libro": "book", "niño": "boy", "NULL": "NULL"}
ADJECTIVES = {"rojo": "red", "viejo": "old", "nuevo": "new", "pequeño": "small"}
VERBS = {"ve": "sees", "tiene": "has", "quiere": "wants", "busca": "seeks"}


@pytest.fixture(scope="session")
def moses():
    if not os.environ.get("MOSES_HOME"):
        pytest.skip("needs Moses: set MOSES_HOME")
    return find_moses([])


@pytest.fixture(scope="session")
def all_programs(moses):
    """A build that is only for decoding may lack mgiza and kbmira."""
    if missing := moses.missing():
        pytest.skip(f"needs all of Moses: MOSES_HOME lacks {', '.join(missing)}")


@pytest.fixture(autouse=True)
def compiled_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def fake_moses(tmp_path):
    """Makes a Moses of shell scripts, to test what happens when programs misbehave."""

    def make(scripts=None):
        home = tmp_path / "fake"
        for name in (name for name in (*ALL_PROGRAMS, *OSM_PROGRAMS) if "/" in name):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(f"#!/bin/sh\n{(scripts or {}).get(name, '')}\n")
            (home / name).chmod(0o755)
        return Moses(home)

    return make


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A toy pair that swaps nouns and adjectives, with train.links, in a folder of awkward name."""
    folder = tmp_path_factory.mktemp("it's a $corpus;")
    generator = random.Random(0)
    for name, count in {"train": 150, "dev": 8, "test": 8}.items():
        es, en = [], []
        for _ in range(count):
            kinds = (NOUNS, ADJECTIVES, VERBS, NOUNS)
            words = zip(*(generator.choice(list(kind.items())) for kind in kinds), strict=True)
            es.append("el {} {} {} un {}\n".format(*next(words)))
            en.append("the {1} {0} {2} a {3}\n".format(*next(words)))
        (folder / f"{name}.es").write_text("".join(es), encoding="utf-8")
        (folder / f"{name}.en").write_text("".join(en), encoding="utf-8")
    (folder / "train.links").write_text("0-0 2-1 1-2 3-3 4-4 5-5\n" * 150)
    return folder


@pytest.fixture(scope="session")
def our_model(corpus):
    """The moses.ini of a text model that the built-in engine trained."""
    folder = corpus / "ours"
    train_lm([corpus / "train.en"], folder / "lm.arpa", 3, 1, 16)
    sides, settings = (corpus / "train.es", corpus / "train.en"), TrainingSettings(buffer_mib=16)
    return train_smt(
        *sides, folder / "lm.arpa", folder, corpus / "train.links", settings, threads=2
    )


@pytest.fixture(scope="session")
def richer_model(corpus, our_model):
    """The same with hierarchical reordering and an operation sequence model."""
    files = corpus / "train.es", corpus / "train.en", our_model.with_name("lm.arpa")
    settings = TrainingSettings(reordering="hier", osm_order=5, buffer_mib=16)
    return train_smt(*files, corpus / "richer", corpus / "train.links", settings, threads=1)
