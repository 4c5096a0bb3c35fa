"""Hierarchical reordering and operation sequences, beside those of the real programs."""

import random

import numpy as np
import pytest

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.installation import LMPLZ
from nmtsmt.smt.engine import engine_named
from nmtsmt.smt.phrases.operations import operation_sequences
from nmtsmt.smt.phrases.tables import REORDERING_TABLE
from nmtsmt.smt.settings import TrainingSettings

SETTINGS = TrainingSettings(reordering="hier", osm_order=5, buffer_mib=64)


@pytest.fixture(params=["golden", "scrambled"])
def aligned(request, tmp_path):
    """Real text, and made-up text with far more reordering and unlinked words."""
    if request.param == "golden":
        golden = request.getfixturevalue("shared") / "golden" / "moses"
        return [golden / name for name in ("corpus.es", "corpus.pt", "aligned.grow-diag-final-and")]
    rng, rows = random.Random(1), []
    for _ in range(400):
        f, e = ([str(int(900 ** rng.random())) for _ in range(rng.randint(1, 10))] for _ in "fe")
        links = {(rng.randrange(len(f)), rng.randrange(len(e))) for _ in e}
        rows.append((" ".join(f), " ".join(e), " ".join(f"{i}-{j}" for i, j in links)))
    files = [tmp_path / name for name in ("source", "target", "links")]
    for file, lines in zip(files, zip(*rows, strict=True), strict=True):
        write_lines(file, lines)
    return files


def assert_close(ours, theirs, **tolerance):
    """Each is a list of (entry, scores)."""
    assert [entry for entry, _ in ours] == [entry for entry, _ in theirs]
    scores = [[float(score) for _, row in rows for score in row] for rows in (ours, theirs)]
    np.testing.assert_allclose(*scores, **tolerance)


def test_the_hierarchical_reordering_table_is_moses(moses, aligned, tmp_path):
    tables = []
    for name in ("builtin", "moses"):
        (tmp_path / name).mkdir()
        engine_named(name).write_tables(*aligned, tmp_path / name, SETTINGS, 1)
        rows = (line.rpartition("|||") for line in read_lines(tmp_path / name / REORDERING_TABLE))
        tables.append([(pair, scores.split()) for pair, _, scores in rows])
    assert_close(*tables, rtol=1e-5)


def test_the_operation_sequence_model_is_that_of_moses_script(moses, aligned, tmp_path):
    def ngrams(arpa):
        rows = (line.split("\t") for line in read_lines(arpa) if "\t" in line)
        return [(words, [probability, *backoff]) for probability, words, *backoff in rows]

    command = ["perl", moses.home / "scripts/OSM/OSM-Train.perl", "--moses-src-dir", moses.home]
    for option, file in zip(("--corpus-f", "--corpus-e", "--alignment"), aligned, strict=True):
        command += [option, file]
    lmplz = f"{moses.program(LMPLZ)} -S 320M --discount_fallback"
    run_program([*command, "--lmplz", lmplz, "--out-dir", tmp_path / "script"])
    theirs = [line.strip() for line in read_lines(tmp_path / "script/opCorpus")]
    assert list(operation_sequences(*aligned)) == theirs
    for name in ("builtin", "moses"):
        engine_named(name).train_osm(*aligned, tmp_path / name, SETTINGS, 1)
        assert_close(ngrams(tmp_path / name), ngrams(tmp_path / "script/operationLM"), atol=1e-4)
