import random
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.smt import align as align_module
from nmtsmt.smt.align import MAX_TOKENS, align
from nmtsmt.smt.alignment._symmetrize import grow_diag_final_and
from nmtsmt.smt.alignment.giza import read_a3
from nmtsmt.smt.settings import AlignmentSettings


@st.composite
def both_picks(draw):
    sources, targets = draw(st.integers(1, 7)), draw(st.integers(1, 7))
    return (
        [draw(st.integers(0, sources)) for _ in range(targets)],
        [draw(st.integers(0, targets)) for _ in range(sources)],
    )


def cipher_pairs(count):
    """A language, and one that renames its words and swaps the first two."""
    rng = random.Random(1)
    for _ in range(count):
        a, b, c, d = rng.sample(["NULL", "UNKNOWN_WORD", "x\u00a0y", *"abcdefghi"], 4)
        yield f"{a} {b} {c} {d}", f"_{b} _{a} _{c} _{d}"


def run_align(folder, pairs, **options):
    write_lines(folder / "es", (source for source, _ in pairs))
    write_lines(folder / "pt", (target for _, target in pairs))
    align(folder / "es", folder / "pt", folder / "links", **options)
    return list(read_lines(folder / "links"))


def test_symmetrisation_gives_moses_links(shared):
    golden = shared / "golden" / "moses"
    picks = read_a3(golden / "pt-es.A3.final.gz"), read_a3(golden / "es-pt.A3.final.gz")
    expected = list(read_lines(golden / "aligned.grow-diag-final-and"))
    assert list(map(grow_diag_final_and, *picks)) == expected


@given(both_picks())
def test_links_lie_between_intersection_and_union(picks):
    forward = {(i - 1, j) for j, i in enumerate(picks[0]) if i}
    backward = {(i, j - 1) for i, j in enumerate(picks[1]) if j}
    links = {tuple(map(int, link.split("-"))) for link in grow_diag_final_and(*picks).split()}
    assert forward & backward <= links <= forward | backward
    for i, j in forward | backward:
        assert any(i == source or j == target for source, target in links)


def test_a_distant_link_is_added_only_between_free_words():
    assert grow_diag_final_and([1, 1, 0, 1, 3], [1, 0, 0]) == "0-0 0-1 2-4"
    with pytest.raises(ValueError, match="past the sentence"):
        grow_diag_final_and([2], [1])


@given(both_picks(), st.sampled_from(["a", "NULL", "({", "})", "7"]))
def test_a3_round_trip(tmp_path, picks, word):
    entries = [
        " ".join([name, "({", *(str(j) for j, i in enumerate(picks[0], 1) if i == place), "})"])
        for place, name in enumerate(["NULL", *[word] * len(picks[1])])
    ]
    write_lines(tmp_path / "a3", ["# Sentence pair (1)", "w " * len(picks[0]), " ".join(entries)])
    assert list(read_a3(tmp_path / "a3")) == [picks[0]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["# Sentence pair (1)", "a"], "line 1: this is not the start"),
        (["# Sentence pair (1)", "a", "NULL ({ }) b ({ 2 })"], "line 3: position 2 is outside"),
        (["# Sentence pair (1)", "a", "NULL ({ }) b ({ 1"], "line 3: the line is not of the form"),
    ],
)
def test_damaged_a3_stops(tmp_path, lines, message):
    write_lines(tmp_path / "a3", lines)
    with pytest.raises(InputError, match=message):
        list(read_a3(tmp_path / "a3"))


@pytest.mark.parametrize("model", ["eflomal", "fast_align", "hmm", "ibm4"])
def test_learns_a_cipher_and_keeps_lines_in_step(tmp_path, caplog, model):
    awkward = [("", ""), ("a", " "), ("a " * (MAX_TOKENS + 1), "_a")]
    links = run_align(
        tmp_path, [*awkward, *cipher_pairs(200)], settings=AlignmentSettings(model=model)
    )
    assert links == ["", "", "", *["1-0 0-1 2-2 3-3"] * 200]
    assert "line 3: a pair of more than 200 tokens" in caplog.text
    assert sorted(file.name for file in tmp_path.iterdir()) == ["es", "links", "pt"]


def test_links_depend_on_the_seed_and_not_on_threads(tmp_path):
    rng = random.Random(1)
    noise = [[" ".join(rng.choices("abcdefgh", k=4)) for _ in range(2)] for _ in range(20)]
    first = run_align(tmp_path, noise, seed=1, threads=1)
    assert first == run_align(tmp_path, noise, seed=1, threads=4)
    assert first != run_align(tmp_path, noise, seed=2)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\nb\nc\n", "a\nb\n", "es has 3, .*pt has 2"),
        ("", "", "no line"),
        ("a\n", "\n", "no line"),
    ],
)
def test_unusable_text_stops(tmp_path, source, target, message):
    (tmp_path / "es").write_text(source)
    (tmp_path / "pt").write_text(target)
    with pytest.raises(InputError, match=message):
        align(tmp_path / "es", tmp_path / "pt", tmp_path / "links")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("sys.exit('out of ' + 'luck')", "(?s)status 1: .* -c .*out of luck"),
        (r"open(sys.argv[-1], 'w').write('1\n' * 2)", "2 results for 3 sentence pairs"),
        (r"open(sys.argv[-1], 'w').write('\n' * 3)", "0 results for 1 words"),
    ],
)
def test_a_failing_aligner_is_reported(tmp_path, monkeypatch, program, message):
    monkeypatch.setattr(align_module, "_ALIGNER", [sys.executable, "-c", f"import sys; {program}"])
    with pytest.raises(ProgramError, match=message):
        run_align(tmp_path, [("a", "b")] * 3)
    assert not (tmp_path / "links").exists()


def test_a_missing_aligner_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(align_module, "find_spec", lambda name: None)
    with pytest.raises(MissingDependencyError, match="pip install sil-thot"):
        run_align(tmp_path, [("a", "b")])
