import gzip
import io
import lzma
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core import lines
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import batched, count_lines, read_lines, read_parallel, split_tokens


@pytest.fixture
def file(tmp_path):
    def write(content, name="text"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("false_end", "\u2028\u2029\x85\x0c\x0b\r")
def test_only_a_line_feed_ends_a_line(file, monkeypatch, false_end):
    line = f"red{false_end}fox"
    assert list(read_lines(file(line + "\n"))) == [line]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(line.encode())))
    assert list(read_lines("-")) == [line]
    assert not sys.stdin.closed


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"))),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([("text", bytes), ("text.gz", gzip.compress), ("text.xz", lzma.compress)]),
)
def test_every_way_of_saving_reads_the_same(file, content, bom, end, packing):
    name, pack = packing
    text = bom + "".join(line + end for line in content)
    assert list(read_lines(file(pack(text.encode()), name))) == content


def test_the_last_line_needs_no_end(file):
    assert list(read_lines(file("one\r\n\ntwo"))) == ["one", "", "two"]
    assert count_lines(file("")) == 0


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_stops_unless_it_is_named(file, encoding, line):
    path = file("tea\ncafé\n".encode(encoding))
    with pytest.raises(InputError, match=f"text, line {line}: .*not UTF-8.*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, encoding)) == ["tea", "café"]


def test_the_users_encoding(file):
    with pytest.raises(InputError, match="no text encoding called 'klingon'"):
        lines.set_user_encoding("klingon")
    lines.set_user_encoding("cp1252")
    try:
        assert list(read_lines(file(b"\x80"))) == ["€"]
        assert list(read_lines(file("€"), "utf-8")) == ["€"]
    finally:
        lines.set_user_encoding("utf-8")


@given(st.binary(), st.sampled_from(["text", "text.gz", "text.xz"]))
def test_any_bytes_give_lines_or_a_message(file, content, name):
    try:
        assert not any("\n" in line for line in read_lines(file(content, name)))
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize(("name", "pack"), [("a.gz", gzip.compress), ("a.xz", lzma.compress)])
def test_a_cut_archive_stops(file, name, pack):
    with pytest.raises(InputError, match="not a whole"):
        count_lines(file(pack(b"line\n" * 99)[:-6], name))


def test_a_missing_file_or_a_folder_stops(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match="cannot be read"):
            count_lines(path)


def test_the_limit_on_line_length(file):
    longest = "x" * lines.MAX_LINE_CHARACTERS
    assert count_lines(file(f"{longest}\r\n{longest}")) == 2
    with pytest.raises(InputError, match="line 2: the line has more than"):
        count_lines(file(f"a\n{longest}x\n"))


def test_parallel_files_must_be_equally_long(file):
    four, two = file("1\n2\n\n4\n", "four"), file("a\nb\n", "two")
    assert list(read_parallel(two, two)) == [("a", "a"), ("b", "b")]
    with pytest.raises(InputError, match=r"four has 4, .*two has 2"):
        list(read_parallel(four, two))


def test_batches_and_tokens():
    assert list(batched(range(5), 2)) == [[0, 1], [2, 3], [4]]
    assert split_tokens(" 10\u00a0km\t a\u2028b ") == ["10\u00a0km", "a\u2028b"]
