"""Faults that only a stream of lines shows."""

from random import Random

import numpy as np
import pytest

from nmtsmt.checks.checks import Checks, eligible
from nmtsmt.checks.flags import Flag
from nmtsmt.core.segments import Segment
from nmtsmt.selection.inputs import outputs_as_nbest
from nmtsmt.selection.screening import Batch, screen

LINES = 200
REFUSAL = "I am sorry, but I cannot help with that request."
_random = Random(0)
_SIZES = [_random.choice([3, 5, 8, 14, 25, 40]) for _ in range(LINES)]


def words(count, letters="klmnprstaeiou"):
    return ["".join(_random.choices(letters, k=5)) for _ in range(count)]


SOURCES = [" ".join(words(size, "bcdfgaeiou")) + "." for size in _SIZES]
_MEANT = [words(size) for size in _SIZES]
A, B, REFERENCES = (
    [" ".join(w if _random.random() < 0.85 else words(1)[0] for w in line) + "." for line in _MEANT]
    for _ in range(3)
)


def slipped(lines):
    return [*lines[:49], *lines[50:], lines[0]]


def screened(a, b, sources=SOURCES, references=REFERENCES, block=64, ids=None):
    """The flags of each line's two rows, and whether each may be chosen."""
    lines = enumerate(zip(sources, references, a, b, strict=True))
    segments = [Segment(n, source, (ref,), tuple(texts)) for n, (source, ref, *texts) in lines]
    whole = Batch(outputs_as_nbest(["a", "b"], segments, False), segments)
    batches = (whole.within(range(n, n + block)) for n in range(0, LINES, block))
    parts = [batch.nbest for batch in screen(batches, Checks(None, None), ids)]
    allowed = [np.isin(range(len(p.texts)), eligible(p, p.row_flags)) for p in parts]
    flags = np.concatenate([part.row_flags for part in parts])
    return flags.reshape(-1, 2), np.concatenate(allowed).reshape(-1, 2)


def test_sound_files_give_no_warning(caplog):
    screened(A, B)
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("block", [64, LINES])
@pytest.mark.parametrize("bad", [0, 1])
def test_of_two_systems_only_the_slipped_one_is_blamed(bad, block, caplog):
    systems = [slipped(lines) if n == bad else lines for n, lines in enumerate([A, B])]
    flags, allowed = screened(*systems, block=block)
    assert caplog.text.count("has slipped") == 1
    assert f"{'ab'[bad]} has slipped at line 50: it seems to have lost a line" in caplog.text
    assert not flags[49:, 1 - bad].any() and not allowed[49:, bad].any()


@pytest.mark.parametrize("step", [1, 5])
def test_a_constant_text_never_wins(step, caplog):
    refusing = [text if n % step else REFUSAL for n, text in enumerate(A)]
    flags, allowed = screened(refusing, B)
    assert (flags[::step, 0] & Flag.CONSTANT).all() and not allowed[::step, 0].any()
    assert caplog.text.count("one text") == 1 and "a gives one text" in caplog.text
    shards = [screened(refusing, B, ids=range(n, n + 10))[0] for n in range(0, LINES, 10)]
    assert np.concatenate(shards).tolist() == flags.tolist()


def test_one_text_for_one_source_is_not_constant():
    flags, _ = screened(["Thanks."] * LINES, B, ["Gracias."] * LINES)
    assert not (flags & Flag.CONSTANT).any()


@pytest.mark.parametrize("name", ["the source", "reference 1"])
def test_a_slipped_source_or_reference_is_named(name, caplog):
    if name == "the source":
        screened(A, B, sources=slipped(SOURCES))
    else:
        screened(A, B, references=slipped(REFERENCES))
    (record,) = (record for record in caplog.records if record.levelname == "WARNING")
    assert f"{name} may not belong" in record.message
    assert record.args[0] == pytest.approx(50, abs=10)
