from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nmtsmt.core import nbest_rows
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest, read_nbest_blocks, write_nbest


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "list.nbest"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def rows(*ids):
    return "".join(f"{id} ||| t{row} ||| F0= -{row} ||| -1\n" for row, id in enumerate(ids))


def streamed(path, **options):
    return NBest.concatenate(read_nbest_blocks(path, 2, **options))


both_readers = pytest.mark.parametrize("read", [read_nbest, streamed])


@both_readers
@pytest.mark.parametrize(
    ("line", "text", "features", "values"),
    [
        ("0 ||| a b  ||| A0= 1 -2.5 B= 1e-3 ||| -1", "a b", {"A0": 2, "B": 1}, [1, -2.5, 0.001]),
        ("0||| a  ||| d: 0 1 lm: -4 ||| -1", "a", {"d": 2, "lm": 1}, [0, 1, -4]),
        ("0 ||| a ||| tm: 1 tm: 2 ||| -1", "a", {"tm": 2}, [1, 2]),
        ("0 ||| a ||| 1 +2 1e-999 ||| -1", "a", {"Features": 3}, [1, 2, 0]),
        ("0 ||| a ||| F0=-1 F1=-2 ||| -1", "a", {"F0": 1, "F1": 1}, [-1, -2]),
        ("0 ||| a ||| ||| -1", "a", {}, []),
        ("0 |||  ||| F0= -1 ||| -1", "", {"F0": 1}, [-1]),
        ("0 ||| ||| F0= -1 ||| -1", "", {"F0": 1}, [-1]),
        ("0 ||| up ||| down ||| F0= -2 ||| -1", "up ||| down", {"F0": 1}, [-2]),
        ("0 ||| yes | no a|b R&D &amp; ||| F0= 2 ||| -1", "yes | no a|b R&D &amp;", {"F0": 1}, [2]),
        ("0 ||| a |0-1| b c |2-2|  ||| F0= 2 ||| -1", "a b c", {"F0": 1}, [2]),
        ("0 ||| a@@ b @@ c@@ ||| F0= 2 ||| -1", "ab @@ c", {"F0": 1}, [2]),
        ("0 ||| a ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= 2 ||| -1", "a", {"F0": 1}, [2]),
        ("0 ||| a ||| F0= 2 ||| -1 ||| 0-1=0 ||| 0-0 1-0 ", "a", {"F0": 1}, [2]),
        ("\ufeff0 ||| a ||| F0= 2 ||| -1\r\n", "a", {"F0": 1}, [2]),
        ("0 ||| a\u2028b\rc\x85 ||| F0= 2 ||| -1", "a\u2028b\rc\x85", {"F0": 1}, [2]),
    ],
)
def test_dialects(file, read, line, text, features, values):
    nbest = read(file(line))
    assert (nbest.texts, nbest.features) == ([text], features)
    assert (nbest.values.tolist(), nbest.totals.tolist()) == ([values], [-1])
    assert nbest.origin_names == ("list",)


@both_readers
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 ||| a ||| F0= nan ||| -1", "feature F0 has the value 'nan'"),
        ("1 ||| a ||| F0= -inf ||| -1", "feature F0 has the value '-inf'"),
        ("1 ||| a ||| F0= 1e999 ||| -1", "feature F0 has the value"),
        ("1 ||| a ||| F0= -- ||| -1", "feature F0 has the value '--'"),
        ("1 ||| a ||| F0= 1 2 ||| -1", "F0 has 2 values here and 1"),
        ("1 ||| a ||| F0= ||| -1", "F0 has no value"),
        ("1 ||| a ||| F0= 1 G= 1 F0= 1 ||| -1", "F0 is given twice"),
        ("1 ||| a ||| F0= 1 ||| nan", "total score 'nan'"),
        ("1 ||| a ||| F0= 1", "fewer than four fields"),
        ("1 ||| a", "fewer than four fields"),
        ("-1 ||| a ||| F0= 1 ||| 1", "'-1' is not a segment id"),
        ("99999999999 ||| a ||| F0= 1 ||| 1", "is not a segment id"),
        ("1 ||| won ||| 1-0 ||| F0= 1 ||| 1", "unclear where the text ends"),
        ("2 ||| a ||| F0= 1 ||| 1", "id 1 has no candidates"),
    ],
)
def test_a_bad_line_is_named(file, read, line, message):
    with pytest.raises(InputError, match=f"list.nbest, line 2: .*{message}"):
        read(file(rows(0) + line))


def test_another_encoding_must_be_named(file):
    path = file(b"0 ||| caf\xe9 ||| F0= 1 ||| 1\n")
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read_nbest(path)
    assert read_nbest(path, encoding="latin-1").texts == ["café"]


def test_stray_ids_are_regrouped_or_stop_a_stream(file):
    path = file(rows(0, 1, 0))
    assert read_nbest(path).lists() == [["t0", "t2"], ["t1"]]
    with pytest.raises(InputError, match="line 3: id 0 comes after id 1"):
        streamed(path)


@both_readers
def test_ids_are_checked_against_the_number_of_segments(file, read):
    with pytest.raises(InputError, match="line 3: id 7 is not among the 3 segments"):
        read(file(rows(0, 1, 7)), expected=3)
    with pytest.raises(InputError, match=r"id 2 has no candidates.* 2 segments.* 3"):
        read(file(rows(0, 1)), expected=3)
    assert read(file(rows(0, 2)), expected=4, allow_gaps=True).sizes.tolist() == [1, 0, 1, 0]
    assert read_nbest(file(rows(5, 6)), first_id=5).first_id == 5
    assert len(read(file(""))) == 0


@given(sizes=st.lists(st.integers(0, 5), min_size=1, max_size=12), segments=st.integers(1, 4))
def test_blocks_add_up_to_the_whole_list(file, monkeypatch, sizes, segments):
    monkeypatch.setattr(nbest_rows, "_LINES_PER_BATCH", 3)
    path = file(rows(*np.repeat(range(len(sizes)), sizes)))
    options = {"expected": len(sizes), "allow_gaps": True}
    blocks = list(read_nbest_blocks(path, segments, **options))
    assert [block.first_id for block in blocks] == list(range(0, len(sizes), segments))
    joined, whole = NBest.concatenate(blocks), read_nbest(path, **options)
    assert joined.sizes.tolist() == whole.sizes.tolist() == sizes
    assert joined.texts == whole.texts
    assert np.array_equal(joined.values, whole.values)


finite = st.floats(allow_nan=False, allow_infinity=False)
pieces = [
    "|||",
    " ",
    "|",
    "a",
    "é",
    "@@",
    "|0-1|",
    "0-0",
    "WordScores= 1",
    "F0= 1",
    "\t",
    "\r",
    "猫",
]
texts = st.lists(st.sampled_from(pieces), max_size=7).map("".join)


@given(st.lists(st.tuples(texts, st.none() | finite, finite, st.integers(0, 1)), min_size=1))
@example([(text, None, 0.1, 1) for text in (" a ", "won ||| 1-0", "a@@ b", "a |0-1|", "|||", "")])
def test_writing_and_reading_changes_nothing(tmp_path, table):
    strings, optional, totals, origins = zip(*table, strict=True)
    values = [[np.nan if x is None else x] * 2 + [y] for x, y in zip(optional, totals, strict=True)]
    nbest = NBest.from_lists([strings], features={"a.X": 2, "Y": 1}, values=values, totals=totals)
    nbest = replace(nbest, origins=np.array(origins), origin_names=("a", "b"))
    write_nbest(tmp_path / "out.gz", [nbest])
    again = read_nbest(tmp_path / "out.gz")
    assert again.texts == list(strings)
    assert np.array_equal(again.matrix(nbest.features), nbest.values, equal_nan=True)
    assert again.totals.tolist() == list(totals)
    assert [again.origin_names[origin] for origin in again.origins] == ["ab"[o] for o in origins]


@given(st.lists(st.decimals(-1e9, 1e9, places=7).map("{:f}".format), min_size=1))
def test_decimals_are_read_exactly(file, numbers):
    nbest = read_nbest(file(f"0 ||| a ||| F= {' '.join(numbers)} ||| 0"))
    assert nbest.values[0].tolist() == list(map(float, numbers))


@given(st.lists(st.sampled_from([*pieces, "0", "1", "=", ":", "nan", "\n", " ||| "])).map("".join))
def test_any_text_is_read_or_refused(file, content):
    try:
        assert read_nbest(file("0 ||| " + content)).texts
    except InputError as error:
        assert "list.nbest, line" in str(error)


def test_one_system_is_written_in_plain_moses_format(tmp_path):
    nbest = NBest.from_lists([["a b"]], features={"F": 2}, values=[-3, 0.5], totals=[1], first_id=4)
    write_nbest(tmp_path / "out", [nbest])
    assert (tmp_path / "out").read_text() == "4 ||| a b ||| F= -3 0.5 ||| 1\n"


def test_a_block_with_one_origin_keeps_it(file, tmp_path):
    line = "0 ||| a ||| F= 1 origin:smt= 1 ||| 1\n"
    write_nbest(tmp_path / "out", read_nbest_blocks(file(line)))
    assert (tmp_path / "out").read_text() == line


@pytest.mark.parametrize(
    ("text", "name", "value", "message"),
    [("a\nb", "F", 1, "line feed"), ("a", "F", np.inf, "feature F"), ("a", "F G", 1, "'F G'")],
)
def test_what_could_not_be_read_is_not_written(tmp_path, text, name, value, message):
    nbest = NBest.from_lists([[text]], features={name: 1}, values=[value])
    with pytest.raises(InputError, match=message):
        write_nbest(tmp_path / "out", [nbest])
    assert not list(tmp_path.iterdir())


@both_readers
def test_fairseq_output_is_sorted_and_detokenised(file, read):
    log = "INFO loading\nS-1\tx\nH-1\t-0.5\tb@@ e .\nD-1\t-0.5\tbe.\nP-1\t-1\nH-0\t-1\ta@@ h\n"
    log += "H-0\t-2\t\n"
    nbest = read(file(log))
    assert nbest.lists() == [["ah", ""], ["be."]]
    assert nbest.feature("Fairseq")[:, 0].tolist() == [-1, -2, -0.5]
    with pytest.raises(InputError, match=r"line 8: feature Fairseq .*'-inf'"):
        read(file(log + "H-2\t-inf\tc\n"))


MOSES = {"d": 7, "lm": 1, "w": 1, "tm": 5}


@pytest.mark.parametrize(
    ("name", "segments", "size", "features", "start"),
    [
        ("moses/mert-example/NBEST", 3, 100, MOSES | {"lm": 2}, "this should also be there"),
        ("moses/segments.nbest", 1, 100, MOSES, "taming politicians on both sides"),
        *[(f"moses/mert-regression/run{i}.nbest.gz", 5, 200, MOSES, "") for i in range(1, 8)],
        ("marian/wmt16.nbest", 100, 5, {"F0": 1}, "Indien und Japan"),
        ("marian/align.nbest", 30, 3, {"F0": 1}, "Indien und Japan"),
        ("marian/align-wordscores.nbest", 30, 3, {"F0": 1}, "Indien und Japan"),
        ("marian/transformer-bpe.nbest", 50, 6, {"F0": 1}, "eine republikanische Strategie"),
        ("marian/rescore-in.nbest", 20, 5, {"F0": 1}, "kein Wort"),
        ("marian/rescore-out.nbest", 20, 5, {"F0": 1, "Score": 1}, "kein Wort"),
    ],
)
def test_published_lists(shared, name, segments, size, features, start):
    nbest = read_nbest(shared / "data/formats" / name)
    assert nbest.sizes.tolist() == [size] * segments
    assert nbest.features == features
    assert nbest.texts[0].startswith(start)
    assert not any("|" in text or "@@" in text for text in nbest.texts)
    assert np.isfinite(nbest.values).all()


def test_published_fairseq_output(shared):
    nbest = read_nbest(shared / "data/formats/fairseq/generate-head.txt", allow_gaps=True)
    assert np.count_nonzero(nbest.sizes) == 200
    assert nbest.texts[nbest.rows(2111)] == ["robert gupta ."]


def test_best_rows_prefers_the_earliest_and_never_nan():
    nbest = NBest.from_lists([["a", "b", "c"], ["d"], ["e", "f"]])
    assert nbest.best_rows(np.array([1, 2, 2, np.nan, np.nan, -5])).tolist() == [1, 3, 5]
    assert NBest.from_lists([]).best_rows(np.empty(0)).tolist() == []


def test_lines_ended_by_carriage_returns_stop(tmp_path):
    (tmp_path / "list").write_bytes(b"0 ||| a ||| F0= -1 ||| -1\r0 ||| b ||| F0= -2 ||| -2\r")
    with pytest.raises(InputError, match="line 1: its lines end in a carriage return"):
        read_nbest(tmp_path / "list")
