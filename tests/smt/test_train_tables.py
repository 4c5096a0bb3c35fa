import logging
import random
import re
from collections import Counter
from itertools import combinations_with_replacement, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines, set_user_encoding
from nmtsmt.core.output import write_lines
from nmtsmt.smt.ini import LANGUAGE_MODEL, read_ini
from nmtsmt.smt.settings import AlignmentSettings, TrainingSettings
from nmtsmt.smt.train import train_smt

ARPA = "\\data\\\nngram 1=3\n\n\\1-grams:\n-1\t<unk>\n0\t<s>\n-1\t</s>\n\n\\end\\\n"
TABLES = ["lex.e2f", "lex.f2e", "phrase-table.gz", "reordering-table.gz"]


def train(folder, rows, out="model", threads=1, **settings):
    """Train on rows of (source, target, links)."""
    for column, name in enumerate(["es", "pt", "links"]):
        write_lines(folder / name, (row[column] for row in rows if column < len(row)))
    (folder / "lm").write_text(ARPA)
    files = (folder / name for name in ["es", "pt", "lm", out, "links"])
    return train_smt(*files, TrainingSettings(**settings), threads=threads).parent


def read_table(path):
    """(source, target) -> (scores, further fields...)."""
    rows = (line.split(" ||| ") for line in read_lines(path, "utf-8"))
    return {(f, e): ([*map(float, scores.split())], *rest) for f, e, scores, *rest in rows}


def read_lexicon(path):
    return {(a, b): float(weight) for a, b, weight in map(str.split, read_lines(path))}


def test_matches_moses(shared, tmp_path):
    golden = shared / "golden" / "moses"
    inputs = (golden / name for name in ["corpus.es", "corpus.pt", "lm.arpa"])
    train_smt(*inputs, tmp_path, golden / "aligned.grow-diag-final-and")
    for name in TABLES[:2]:
        assert read_lexicon(tmp_path / name) == read_lexicon(golden / name)
    for name in TABLES[2:]:
        ours, theirs = read_table(tmp_path / name), read_table(golden / name)
        assert list(ours) == list(theirs)
        for pair, (scores, *rest) in theirs.items():
            assert all(abs(a / b - 1) < 1e-3 for a, b in zip(ours[pair][0], scores, strict=True))
            assert list(ours[pair][1:]) == rest


@st.composite
def aligned_pairs(draw):
    words = st.lists(st.sampled_from(["a", "a!", "b", "~", "é"]), min_size=1, max_size=6)
    source, target = draw(words), draw(words)
    cells = list(product(range(len(source)), range(len(target))))
    return source, target, draw(st.lists(st.sampled_from(cells), max_size=5))


@given(st.lists(aligned_pairs(), max_size=4), st.integers(1, 7))
def test_extracts_exactly_the_consistent_pairs_in_byte_order(tmp_path, pairs, longest):
    pairs = [*pairs, (["a"], ["b"], [(0, 0)])]
    expected = Counter()
    for f, e, links in pairs:
        spans = (combinations_with_replacement(range(len(side)), 2) for side in (f, e))
        for (a, b), (c, d) in product(*spans):
            inside = {(a <= i <= b, c <= j <= d) for i, j in links} - {(False, False)}
            if inside == {(True, True)} and max(b - a, d - c) < longest:
                expected[" ".join(f[a : b + 1]), " ".join(e[c : d + 1])] += 1
    rows = [(" ".join(f), " ".join(e), " ".join(f"{i}-{j}" for i, j in a)) for f, e, a in pairs]
    model = train(tmp_path, rows, max_phrase_length=longest)

    table = read_table(model / "phrase-table.gz")
    assert set(table) == set(expected)
    for (f, e), (scores, *_) in table.items():
        for score, side, phrase in ((scores[0], 1, e), (scores[2], 0, f)):
            total = sum(count for pair, count in expected.items() if pair[side] == phrase)
            assert score == pytest.approx(expected[f, e] / total, rel=1e-5)
    lines = list(read_lines(model / "phrase-table.gz"))
    assert lines == sorted(lines, key=str.encode)
    assert list(read_table(model / "reordering-table.gz")) == list(table)


def test_orientations_and_lexical_weights_of_a_worked_example(tmp_path):
    model = train(tmp_path, [("a b c d", "D B A", "3-0 1-1 0-2"), ("a", "E F", "0-0 0-1")])
    reordering = read_table(model / "reordering-table.gz")

    def seen(*pair):
        scores = reordering[pair][0]
        assert sorted(set(scores)) == [0.166667, 0.5]
        return [name for name, p in zip(["M", "S", "DL", "DR"] * 2, scores, strict=True) if p > 0.2]

    assert seen("a", "E F") == ["M", "M"]
    assert seen("b", "B") == ["DL", "S"]
    assert seen("d", "D") == ["DR", "DL"]
    assert seen("a", "A") == ["S", "DR"]
    table = read_table(model / "phrase-table.gz")
    assert table["a", "E F"][0] == pytest.approx([1, 1, 0.5, 1 / 9], rel=1e-5)
    assert table["b c", "B"][0] == [0.5, 1, 1, 1]
    assert read_lexicon(model / "lex.f2e")["NULL", "c"] == 1


def orientations(model):
    """Those before and after each phrase pair, of which each was seen once."""
    names = ["M", "S", "DL", "DR"] * 2
    return {
        pair: tuple(name for name, p in zip(names, scores, strict=True) if p > 0.2)
        for pair, (scores,) in read_table(model / "reordering-table.gz").items()
    }


def test_a_phrase_swaps_with_a_block_that_is_longer_than_any_phrase(tmp_path):
    rows = [("a b c d e", "B C D A E", "1-0 2-1 3-2 0-3 4-4")]
    by_word = orientations(train(tmp_path, rows, "wbe", max_phrase_length=2))
    by_block = orientations(train(tmp_path, rows, "hier", max_phrase_length=2, reordering="hier"))
    assert (by_word["a", "A"], by_block["a", "A"]) == (("DL", "DR"), ("S", "DR"))
    assert (by_word["e", "E"], by_block["e", "E"]) == (("DR", "M"), ("M", "M"))
    for name in ("phrase-table.gz", "lex.e2f"):
        assert (tmp_path / "wbe" / name).read_bytes() == (tmp_path / "hier" / name).read_bytes()


def hierarchical_orientations(sources, targets, links):
    """Moses' rules, by brute force: (a, b, c, d) -> the orientations before and after."""
    spans = (combinations_with_replacement(range(size), 2) for size in (sources, targets))
    blocks = [
        (a, b, c, d)
        for (a, b), (c, d) in product(*spans)
        if {(a <= i <= b, c <= j <= d) for i, j in links} - {(False, False)} == {(True, True)}
    ]
    points = {*links, (-1, -1), (sources, targets)}

    def seen(a, b, row, step):
        """``step`` puts the side first on which a monotone neighbour lies."""
        starts, ends = ({block[k] for block in blocks if block[3] == row} for k in (0, 1))
        word = [(a - 1, row) in points, (b + 1, row) in points][::step]
        near = [a - 1 in ends, b + 1 in starts][::step]
        far = [ends & set(range(a - 1)), starts & set(range(b + 2, sources - 1))][::step]
        if word == [True, False] or near[0]:
            return "M"
        if word == [False, True] or near[1]:
            return "S"
        return "DL" if far[1] and not far[0] else "DR"

    return {(a, b, c, d): (seen(a, b, c - 1, 1), seen(a, b, d + 1, -1)) for a, b, c, d in blocks}


def test_hierarchical_orientations_are_those_of_brute_force(tmp_path):
    rng, longest, rows, expected = random.Random(1), 3, [], {}
    for number, most in enumerate([*[7] * 120, 20]):
        sizes = [rng.randint(most // 3, most) for _ in range(2)]
        f, e = ([f"{number}.{i}" for i in range(size)] for size in sizes)
        count = rng.randint(1, min(sizes))
        links = set(zip(*(rng.sample(range(size), count) for size in sizes), strict=True))
        links.add((rng.randrange(len(f)), rng.randrange(len(e))))
        rows.append((" ".join(f), " ".join(e), " ".join(f"{i}-{j}" for i, j in links)))
        for (a, b, c, d), both in hierarchical_orientations(*sizes, links).items():
            if max(b - a, d - c) < longest:
                expected[" ".join(f[a : b + 1]), " ".join(e[c : d + 1])] = both
    model = train(tmp_path, rows, max_phrase_length=longest, reordering="hier")
    assert orientations(model) == expected
    assert [len(set(side)) for side in zip(*expected.values(), strict=True)] == [4, 4]


def test_the_word_null_is_not_the_empty_word(tmp_path):
    model = train(tmp_path, [("NULL", "nulo", "0-0"), ("a", "x y", "0-0"), ("", "", "")])
    assert read_table(model / "phrase-table.gz")["NULL", "nulo"][0] == [1, 1, 1, 1]
    assert read_lexicon(model / "lex.f2e") == {("x", "a"): 1, ("y", "NULL"): 1}


def test_buffer_and_threads_do_not_change_the_files(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    rng = random.Random(1)
    rows = []
    for _ in range(1000):
        sides = [" ".join(str(int(300 ** rng.random())) for _ in range(12)) for _ in range(2)]
        rows.append((*sides, " ".join(f"{i}-{i}" for i in rng.sample(range(12), 10))))
    roomy = train(tmp_path, rows, "roomy")
    tight = train(tmp_path, rows, "tight", threads=3, buffer_mib=1)
    assert [int(n) > 0 for n in re.findall(r"(\d+) temporary files", caplog.text)] == [False, True]
    assert {file.name for file in tight.iterdir()} == {*TABLES, "moses.ini", "smt.files.json"}
    for file in tight.iterdir():
        assert file.read_bytes() == (roomy / file.name).read_bytes()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a", "b"), "es has 2, .*pt has 2, .*links has 1"),
        (("a", "b c", "1-0"), "links, line 2: the link 1-0 is outside a pair of 1 source and 2"),
        (("a", "", "0-0"), "line 2: the link 0-0 is outside"),
        *[
            (("a", "b", link), "links, line 2: .* is not a link")
            for link in ["0", "0-", "-1-0", "0-0-0", "0?0", "é-0", "0-" + "9" * 30]
        ],
        (("a", "up ||| down", "0-0"), r"pt, line 2: the text holds \|\|\|"),
    ],
)
def test_bad_input_stops_and_leaves_nothing(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, [("a", "b", "0-0"), row])
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("rows", [[], [("a", "b", "")]])
def test_failure_keeps_the_earlier_model(tmp_path, rows):
    model = train(tmp_path, [("a", "b", "0-0")])
    before = {file: file.read_bytes() for file in model.iterdir()}
    with pytest.raises(InputError, match="no phrase pair"):
        train(tmp_path, rows)
    assert {file: file.read_bytes() for file in model.iterdir()} == before


@pytest.mark.parametrize(("name", "message"), [("es", "not a language model"), ("x", "be read")])
def test_language_models_are_checked_first(tmp_path, name, message):
    (tmp_path / "es").write_text("a\n")
    with pytest.raises(InputError, match=message):
        train_smt(tmp_path / "es", tmp_path / "absent", tmp_path / name, tmp_path / "model")


def test_aligns_utf_16_text_and_names_language_models_relatively(tmp_path, request):
    (tmp_path / "es").write_text("un café\nun té\ncafé\n", "utf-16")
    (tmp_path / "pt").write_text("um café\num chá\ncafé\n", "utf-16")
    (model := tmp_path / "model").mkdir()
    lms = [tmp_path / "outer.arpa", model / "inner.arpa"]
    for lm in lms:
        lm.write_text(ARPA)
    set_user_encoding("utf-16")
    request.addfinalizer(lambda: set_user_encoding("utf-8"))
    settings = TrainingSettings(alignment=AlignmentSettings(model="fast_align"))
    ini = train_smt(tmp_path / "es", tmp_path / "pt", lms, model, settings=settings)
    assert ("té", "chá") in read_table(model / "phrase-table.gz")
    assert (model / "aligned.grow-diag-final-and").read_text() == "0-0 1-1\n0-0 1-1\n0-0\n"
    assert "path=../outer.arpa" in ini.read_text() and "path=inner.arpa" in ini.read_text()
    assert all(lm.file.exists() for lm in read_ini(ini).of_kind(LANGUAGE_MODEL))
