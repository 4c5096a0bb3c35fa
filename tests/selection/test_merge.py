from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest, write_nbest
from nmtsmt.selection.columns import DesignMatrix
from nmtsmt.selection.inputs import CandidateFiles
from nmtsmt.selection.merge import merge, name_lists


def system(feature, *segments):
    values = [value for segment in segments for value in segment.values()]
    return NBest.from_lists(
        list(map(list, segments)), features={feature: 1}, values=values, totals=values
    )


def column(values):
    return [None if np.isnan(value) else value for value in values[:, 0]]


def test_runs_of_one_system_share_their_features():
    merged = merge({"a": system("F", {"x": 1}, {"y": 2}), "b": system("F", {"x": 3}, {"z": 4})})
    assert merged.lists() == [["x", "x"], ["y", "z"]]
    assert (merged.features, column(merged.values)) == ({"F": 1}, [1, 3, 2, 4])
    assert (merged.origin_names, merged.origins.tolist()) == (("a", "b"), [0, 1, 0, 1])


@pytest.fixture
def merged():
    smt = system("LM", {"café": -1, "b": -2, "c": -3}, {}, {"b": -50})
    nmt = system("F0", {"d": -7, "cafe\u0301": -8}, {"e": -9}, {"f": -10})
    return merge({"smt": smt, "nmt": nmt})


def test_different_features_are_kept_apart_and_lent_by_text(merged):
    assert list(merged.features) == ["smt.LM", "smt.total", "nmt.F0", "nmt.total"]
    assert merged.lists() == [["café", "b", "c", "d", "cafe\u0301"], ["e"], ["b", "f"]]
    assert column(merged.feature("smt.LM")) == [-1, -2, -3, None, -1, None, -50, None]
    assert column(merged.feature("nmt.F0")) == [-8, None, None, -7, -8, -9, None, -10]


def test_a_missing_score_is_filled_from_its_lists_last_row(merged):
    design = DesignMatrix(merged)
    assert column(design.columns("smt.LM")) == [-1, -2, -3, -3, -1, 0, -50, -50]
    assert column(design.columns("origin:smt")) == [1, 1, 1, 0, 1, 0, 1, 0]
    assert column(design.columns("first:nmt")) == [0, 0, 0, 1, 0, 1, 0, 1]


def test_a_merged_list_can_take_another(merged):
    again = merge({"old": merged, "llm": system("Q", {"b": 1})})
    assert again.origin_names == ("smt", "nmt", "llm")
    assert list(again.features) == [*merged.features, "llm.Q", "llm.total"]
    assert again.feature("smt.LM")[5] == -2


def test_a_gap_that_no_list_fills_stops():
    with pytest.raises(InputError, match="id 1 has no candidates in a, b"):
        merge({"a": system("F", {"x": 1}, {}, {"y": 1}), "b": system("F", {"x": 1})})


@given(st.integers(0, 300), st.integers(0, 300), st.sampled_from("FG"))
def test_streaming_gives_the_same_lines(tmp_path, start, length, feature):
    files = {"a": tmp_path / "a", "b": tmp_path / "b"}
    write_nbest(files["a"], [system("F", *[{"x": i, "y": 2} for i in range(300)])])
    write_nbest(files["b"], [system(feature, *[{}] * start, *[{"y": i} for i in range(length)])])
    (tmp_path / "ref").write_text("x\n" * max(300, start + length if length else 0))
    reader = CandidateFiles(list(files.values()), references=[tmp_path / "ref"])
    lines = b"".join(format_nbest(batch.nbest for batch in reader.batches()))
    assert lines == b"".join(format_nbest([reader.whole().nbest]))
    assert lines.count(b"\n") == 600 + length


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["dev.smt.nbest", "dev.nmt.nbest.gz"], ["smt", "nmt"]),
        (["test/smt_test.txt", "x/nmt_test.txt"], ["smt", "nmt"]),
        (["smt/dev.nbest", "nmt/dev.nbest"], ["smt", "nmt"]),
        (["mine=a.nbest", "my list"], ["mine", "my_list"]),
        (["a", "a"], ["a-1", "a-2"]),
        (["-", "a"], ["stdin", "a"]),
    ],
)
def test_lists_are_named_by_what_sets_them_apart(arguments, names):
    files = name_lists(arguments)
    assert list(files) == names
    assert files[names[1]] == Path(arguments[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["x=a", "x=b"], "two lists"), (["x y=a"], "without spaces"), (["-", "-"], "standard input")],
)
def test_unusable_names_stop(arguments, message):
    with pytest.raises(InputError, match=message):
        name_lists(arguments)
