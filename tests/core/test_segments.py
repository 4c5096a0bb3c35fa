import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.segments import format_output, read_segments
from nmtsmt.core.system_names import name_systems


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain(name, text):
    Path(name).write_bytes(text.encode())
    return name


def jsonl(name, *records):
    return plain(name, "".join(json.dumps({"id": i, "text": t}) + "\n" for i, t in records))


def outputs(systems, **others):
    return [(s.id, *s.outputs) for s in read_segments(name_systems(systems), **others)]


def test_names():
    plain("lr=3.txt", "")
    names = name_systems(["x=a.txt", "d/GPT-3.5.txt.xz", "lr=3.txt", "p/out.de", "q/out.de"])
    assert list(names) == ["x", "GPT-3.5", "lr=3", "p/out.de", "q/out.de"]
    assert names["x"] == Path("a.txt")
    with pytest.raises(InputError, match="two systems are called 'x'"):
        name_systems(["x=a", "x=b"])
    with pytest.raises(InputError, match="is given twice"):
        name_systems(["a.txt", "a.txt"])


def test_plain_files_split_only_at_line_feeds():
    Path("b.gz").write_bytes(gzip.compress(b"\xef\xbb\xbfuno\r\n\r\n"))
    systems = name_systems([plain("a", "red\u2028fox\ntwo"), "b.gz"])
    first, second = read_segments(systems, plain("s", "1\n2\n"), [plain("r", "i\nii\n")])
    assert (first.source, first.references, first.outputs) == ("1", ("i",), ("red\u2028fox", "uno"))
    assert second.outputs == ("two", "")


def test_unequal_files_stop():
    with pytest.raises(InputError, match="a has 2, b has 1"):
        outputs([plain("a", "1\n2\n"), plain("b", "1\n")])
    with pytest.raises(InputError, match=r"s\.jsonl has 1, a has 2"):
        outputs(["a"], source=jsonl("s.jsonl", ("k", "x")))


def test_jsonl_is_joined_in_the_order_of_the_source():
    source = jsonl("s.jsonl", ("z", "1"), ("k", "2"))
    systems = [jsonl("a.jsonl", ("k", "x\ny"), ("z", "w")), jsonl("b.jsonl", ("k", "v"))]
    assert outputs([*systems, plain("c", "p\nq\n")], source=source) == [
        ("z", "w", None, "p"),
        ("k", "x\ny", "v", "q"),
    ]


@pytest.mark.parametrize("base", [0, 1])
def test_ids_are_line_numbers_beside_plain_files(base):
    system = jsonl("a.jsonl", (base + 2, "c"), (str(base), "a"))
    found = outputs([system], source=plain("s", "1\n2\n3\n"))
    assert found == [(base, "a"), (base + 1, None), (base + 2, "c")]


def test_without_a_source_every_id_is_a_segment():
    systems = [jsonl("a.jsonl", (10, "a")), jsonl("b.jsonl", (9, "b"), (10, None))]
    assert outputs(systems) == [(9, None, "b"), (10, "a", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1, "text": "a"}', "neither id 0 nor id 3"),
        ('{"id": 0, "text": "a"}\n{"id": 7, "text": "a"}', "line 2: id 7 is not among"),
        ('{"id": 0, "text": "a"}\n{"id": "0", "text": "a"}', "line 2: .*already used on line 1"),
        ("words", "line 1: not JSON"),
        ('{"text": "a"}', 'no "id"'),
        ('{"id": 0}', "none of the fields text"),
        ('{"id": 0, "text": 3}', "not a string"),
        ('{"id": 0, "text": "\\ud800"}', "surrogate"),
        ('{"id": 0, "text": "a", "scores": {"qe": NaN}}', "'qe' is nan"),
    ],
)
def test_bad_records_stop(content, message):
    with pytest.raises(InputError, match=rf"a\.jsonl.*{message}"):
        outputs([plain("a.jsonl", content)], source=plain("s", "1\n2\n3\n"))


def test_a_reference_may_not_lack_a_segment():
    source = jsonl("s.jsonl", (0, "a"), (1, "b"))
    with pytest.raises(InputError, match=r"r\.jsonl: it has no text for id 1"):
        outputs([source], source=source, references=[jsonl("r.jsonl", (0, "a"))])


def test_scores_come_with_their_system():
    system = plain("a.jsonl", '{"id": 0, "translation": "x", "scores": {"qe": 0.5}}\n')
    (segment,) = read_segments(name_systems([plain("b", "y\n"), system]))
    assert segment.scores == ({}, {"qe": 0.5})


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=5))
def test_written_records_read_back(texts):
    segments = read_segments({"a": jsonl("a.jsonl", *reversed(list(enumerate(texts))))})
    lines = [format_output(segment, segment.outputs[0], jsonl=True) + "\n" for segment in segments]
    assert outputs([plain("b.jsonl", "".join(lines))]) == list(enumerate(texts))


def test_ids_from_zero_beside_ids_from_one_stop():
    files = [jsonl(f"{start}.JSONL", *enumerate("abc", start)) for start in (0, 1)]
    with pytest.raises(InputError, match=r"1\.JSONL: its ids count from 1, and those of 0\.JSONL"):
        outputs(files)


@pytest.mark.parametrize(
    ("line", "hint"),
    [("0 ||| a ||| F0= 1 ||| 1", "--nbest"), ('{"id": 0, "text": "a"}', ".jsonl"), ("{0} a", None)],
)
def test_another_format_under_a_plain_name_is_warned_of(tmp_path, caplog, line, hint):
    (tmp_path / "a").write_text(f"{line}\n")
    assert [segment.outputs for segment in read_segments({"a": tmp_path / "a"})] == [(line,)]
    assert hint in caplog.text if hint else not caplog.text
