"""Options reach the models that they are for."""

import pytest

from nmtsmt import InputError
from nmtsmt.server.languages import listed_code
from nmtsmt.server.options import setups

from .conftest import write_description

BOTH = ["en-de:shout=cat", "de-en:shout=tac"]


@pytest.fixture
def folders(tmp_path, model, monkeypatch):
    """A setup's ``open`` gives the keywords of its translator."""
    monkeypatch.setattr("nmtsmt.server.options.Translator", lambda _, **keywords: keywords)
    pairs = (("en", "de"), ("deu", "en"))
    return [model, *(write_description(tmp_path / pair[0], *pair) for pair in pairs)]


def test_each_gets_its_own(folders, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: 1)
    options = {"glossary": ["es-pt:a:b.tsv"], "memory": ["deu-en:m.tmx"], "device": "cuda"}
    found = setups(folders, system=["shout", "es-pt:nmt"], command=BOTH, threads=3, **options)
    assert [own.system for own in found] == ["nmt", "shout", "shout"]
    assert [own.commands for own in found] == [{}, {"shout": "cat"}, {"shout": "tac"}]
    keywords = [own.open() for own in found]
    assert [[own.get(key) for key in (*options, "threads")] for own in keywords] == [
        ["a:b.tsv", None, "cuda", 3],
        [None, None, "cpu", 3],
        [None, "m.tmx", "cpu", 3],
    ]


def test_one_model_needs_no_pair(folders):
    (only,) = setups(folders[:1], glossary=["my-terms.tsv"])
    assert (only.system, only.open()["glossary"]) == ("combined", "my-terms.tsv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"glossary": ["terms.tsv"]}, "any of 3 models.*es-pt:VALUE"),
        ({"command": ["shout=cat"]}, "any of 2 models"),
        ({"memory": ["fr-de:m.tmx"]}, "no model translates"),
        ({"memory": ["es-pt:a", "es-pt:b"]}, "twice"),
        ({"system": ["smt"]}, "no system called 'smt'"),
        ({"command": [*BOTH, "es-pt:shout=cat"]}, "no effect"),
        ({"command": [*BOTH, "shout=cat"]}, "no effect"),
        ({"endpoint": ["gpt=http://127.0.0.1"]}, "no effect"),
        ({"endpoint": ["http://127.0.0.1?key=x"]}, "^--endpoint needs NAME=URL. Give"),
        ({"cache_answers": True}, "no effect"),
    ],
)
def test_what_is_ambiguous_or_unused_stops(folders, options, message):
    with pytest.raises(InputError, match=message):
        setups(folders, **{"command": BOTH} | options)


def test_a_request_must_be_able_to_choose_each_model(tmp_path, model):
    with pytest.raises(InputError, match="translates es-pt, as"):
        setups([model, write_description(tmp_path / "a", "spa", "PT")])
    with pytest.raises(InputError, match="languages"):
        setups([write_description(tmp_path / "b", None, "pt")])


def test_answers_are_cached_if_that_is_asked(tmp_path, server, llm_cache):
    folder = write_description(tmp_path / "a", "es", "en", "llm", "gpt", settings={"model": "m"})
    for asked in (False, True):
        (own,) = setups([folder], endpoint=[f"gpt={server.url}"], cache_answers=asked)
        assert list(own.open().translate(["hola"])) == ["re: hola"]
        assert len(list(llm_cache.rglob("*.json"))) == asked


def test_listed_codes():
    codes = "pt_br spa_Latn zh zho_Hant zh_TW zh-HK sr_RS@latin ca@valencia src"
    listed = "pt-BR es zh-Hans zh-Hant zh-Hant zh-HK sr-Latn-RS ca-valencia src"
    assert list(map(listed_code, codes.split())) == listed.split()
