import os

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines, write_text


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz"])
def test_equal_lines_give_equal_bytes_and_read_back(tmp_path, suffix):
    lines = ["é\u2028x", "", "z"]
    first, second = tmp_path / f"a{suffix}", tmp_path / f"new/b{suffix}"
    assert write_lines(first, lines) == write_lines(second, lines) == 3
    assert first.read_bytes() == second.read_bytes()
    assert list(read_lines(first)) == lines


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out"
    write_text(path, "old\n")
    with pytest.raises(ValueError, match="line feed"):
        write_lines(path, ["fine"] * 2000 + ["two\nlines"])
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old\n"


def test_standard_output(capsysbinary):
    write_lines("-", ["é", ""])
    assert capsysbinary.readouterr().out == "é\n\n".encode()


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"


def test_folders_and_pipes_are_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path, "is a folder"), (tmp_path / "pipe", "or a pipe")):
        with pytest.raises(InputError, match=cause):
            write_text(path, "text")
    assert (tmp_path / "pipe").is_fifo()
