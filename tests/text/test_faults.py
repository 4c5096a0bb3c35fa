"""The evidence for slips, wrong languages and overlap."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.text.faults.files import check_parallel
from nmtsmt.text.faults.overlap import HeldOut, Overlap
from nmtsmt.text.faults.scripts import missing_script
from nmtsmt.text.faults.slips import REACH, find_slip


def corpus(count, seed=0, words=(3, 14)):
    """Words of four letters, against one Chinese character each, in another order."""
    draw = random.Random(seed)
    lexicon = [("".join(draw.choices("abdeiklmou", k=4)), chr(0x4E00 + i)) for i in range(500)]
    weights = [1 / rank for rank in range(5, 505)]
    rows = [draw.choices(lexicon, weights, k=draw.randint(*words)) for _ in range(count)]
    return [(" ".join(w for w, _ in row), "".join(c for _, c in row[::-1])) for row in rows]


def slipped(pairs, at, offset):
    sources, targets = map(list, zip(*pairs, strict=True))
    targets[at : at + max(-offset, 0)] = [""] * offset
    return zip(sources, targets + [""] * -offset, strict=False)


PAIRS = corpus(1300)


@given(st.integers(0, 1250), st.integers(-REACH, REACH).filter(bool))
def test_a_slip_is_found_wherever_it_starts(at, offset):
    slip = find_slip(slipped(PAIRS, at, offset))
    assert (slip.offset, slip.serious) == (offset, True)
    assert slip.first == pytest.approx(at + 1, abs=12)


def test_a_slip_in_the_last_lines_of_a_large_corpus_is_serious():
    slip = find_slip(slipped(PAIRS * 30, 38_970, -1))
    assert slip.serious and slip.first == pytest.approx(38_970, abs=5)


def test_lines_of_one_length_in_sorted_order_still_show_a_slip():
    pairs = sorted(corpus(1200, words=(6, 6)))
    assert find_slip(pairs) is None
    slip = find_slip(slipped(pairs, 800, -1))
    assert slip.offset == -1 and slip.first == pytest.approx(800, abs=12)


@given(st.integers(0, 1000), st.integers(0, 300), st.floats(0, 0.3))
def test_wrong_pairs_here_and_there_are_no_slip(start, count, noise):
    draw = random.Random(start)
    pairs = PAIRS[start : start + count]
    noisy = [(s, draw.choice(PAIRS)[1] if draw.random() < noise else t) for s, t in pairs]
    assert find_slip(noisy) is None


def test_a_long_slip_and_another_order_are_found():
    slip = find_slip(slipped(PAIRS, 600, -40))
    assert (slip.offset, slip.serious) == (None, True) and 580 < slip.first < 640
    sources, targets = zip(*PAIRS, strict=True)
    assert find_slip(zip(sources, sorted(targets), strict=True)).serious


def test_a_word_list_that_shows_nothing_passes():
    draw = random.Random(0)
    words = [(draw.randbytes(draw.randint(2, 8)).hex(), t[:4]) for _, t in PAIRS]
    assert find_slip(words) is None


def save(folder, pairs):
    paths = [folder / "source", folder / "target"]
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        write_lines(path, lines)
    return paths


def test_a_short_stretch_of_a_large_corpus_only_warns(tmp_path, caplog):
    pairs = corpus(5000)
    pairs[2000:2030] = slipped(pairs[2000:2030], 0, 1)
    check_parallel(save(tmp_path, pairs))
    assert "target, line 200" in caplog.text and "slipped by a line" in caplog.text


def test_scripts_show_a_swap_with_no_other_file_to_compare(tmp_path):
    paths = save(tmp_path, PAIRS[:50])
    check_parallel(paths, languages=["en", "zh-CN"])
    check_parallel(paths, languages=["xx", "yy"])
    with pytest.raises(InputError, match=r"source, line 1: .* no Han letters, .* seem swapped"):
        check_parallel(paths, languages=["zh", "en"])


@pytest.mark.parametrize(
    ("line", "language", "missing"),
    [
        ("我们今天去学校。", "ja", "Kana"),
        ("LibreOffice Calcを開く", "ja", None),
        ("watashi wa gakusei desu", "ja-Latn", None),
        ("dobar dan svima", "sr", None),
        ("good day to all", "ru", "Cyrillic"),
        ("12:30 %", "ru", None),
    ],
)
def test_only_a_certain_script_counts(line, language, missing):
    assert missing_script([line] * 20, language) == missing


def test_varieties_of_one_language_may_be_alike(tmp_path):
    paths = save(tmp_path, [(source, source) for source, _ in PAIRS])
    check_parallel(paths, languages=["en-US", "en-GB"])
    with pytest.raises(InputError, match="same language"):
        check_parallel(paths, languages=["es", "pt"])


def test_overlap_is_by_side_and_spelling_and_a_short_phrase_needs_its_translation():
    es, ja = "¿Qué tal está tu gato?", "あなたの猫は元気ですか。"
    held_out = HeldOut({"dev": [(es, ja), ("", ""), ("Uno.", "１つ")]})
    overlap = Overlap(held_out, [0, 1])
    kept = [("que tal esta tu gato", "犬"), (ja, es), ("", ""), ("Uno.", "一")]
    assert all(map(overlap.keeps, kept))
    dropped = [("QUE\u0301  TAL ESTÁ TU GATO", "x"), ("x", ja[:-1]), ("uno", "1つ")]
    assert not any(map(overlap.keeps, dropped))
    assert (overlap.left_out, overlap.found) == (3, {"dev": {1: 5, 3: 7}})
    assert held_out.sizes == {"dev": 2}
    assert not Overlap(held_out, [0]).keeps(["uno"])


def test_the_demos_corpus_raises_no_alarm(tmp_path, caplog):
    from nmtsmt.recipes.demo_corpus import catalogue_versions, write_demo_corpus

    pytest.importorskip("django", reason='needs pip install ".[demo]"')
    write_demo_corpus(tmp_path, catalogue_versions())
    pairs = ([tmp_path / f"{n}.es", tmp_path / f"{n}.pt"] for n in ("train", "dev", "test"))
    check_parallel(*pairs, languages=["es", "pt"])
    assert not caplog.text


def test_wmt_sets_pass_and_their_slips_are_found(shared, tmp_path, caplog):
    sets = {
        file.name: [(r["source"], r["reference"]) for r in map(json.loads, read_lines(file))]
        for file in (shared / "data/judged").glob("*.xz")
    }
    for folder in (shared / "data/wmt").iterdir():
        sides = (read_lines(folder / f"{name}.txt.xz") for name in ("source", "ref.A"))
        sets[folder.name] = list(zip(*sides, strict=True))
    assert len(sets) > 30
    for name, rows in sets.items():
        pairs = [[" ".join(side.split()) for side in row] for row in rows]
        check_parallel(save(tmp_path, pairs), languages=name.split(".")[1].split("-"))
        slip = find_slip(slipped(pairs, len(pairs) // 2, -1))
        assert slip.serious and slip.first == pytest.approx(len(pairs) // 2, abs=10), name
    assert not caplog.text
