import gzip
import lzma
import os
import random
import re
import threading
from contextlib import suppress

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import byte_lines, count_lines, read_lines, read_whole

packers = pytest.mark.parametrize(
    ("name", "pack"), [("a.gz", gzip.compress), ("a.xz", lzma.compress)], ids=["gz", "xz"]
)


def sentences(count):
    generator = random.Random(0)
    return [generator.randbytes(20).hex(" ", 3).encode() + b"\n" for _ in range(count)]


def read_until_refused(path):
    count = 0
    with pytest.raises(InputError, match="for each packed byte") as caught:
        for _ in read_lines(path):
            count += 1
    return count, str(caught.value)


@packers
@pytest.mark.parametrize(
    ("filling", "unit"), [(b"\n", "lines"), (b"a" * 999_999 + b"\n", "bytes")], ids=["ends", "text"]
)
def test_hardly_any_of_a_bomb_reaches_the_caller(tmp_path, name, pack, filling, unit):
    member = pack(filling * (10_000_000 // len(filling)))
    (tmp_path / name).write_bytes(pack(b"".join(sentences(5000))) + member * 100)
    count, message = read_until_refused(tmp_path / name)
    assert f"{unit} for each packed byte" in message
    assert count * len(filling) < 5000 * len(filling) + (2 << 20)
    assert 5000 < int(re.search(r"line (\d+)", message)[1]) < 5_000_000


def test_the_fastest_gzip_setting_does_not_hide_a_bomb(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a\n" * 5_000_000, 1) * 100)
    assert read_until_refused(tmp_path / "a.gz")[0] < 50_000


def test_a_named_pipe_is_limited_too(tmp_path):
    def write():
        with suppress(BrokenPipeError):
            (tmp_path / "a.gz").write_bytes(gzip.compress(b"\n" * 10_000_000) * 100)

    os.mkfifo(tmp_path / "a.gz")
    threading.Thread(target=write, daemon=True).start()
    assert 900_000 < read_until_refused(tmp_path / "a.gz")[0] <= 1_000_000


@packers
def test_a_long_list_of_equal_candidates_is_read(tmp_path, name, pack):
    member = pack(b"".join(line * 1024 for line in sentences(100)))
    (tmp_path / name).write_bytes(member * 20)
    assert count_lines(tmp_path / name) == 2_048_000


@packers
def test_stretches_of_blank_lines_do_not_add_up(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(b"\n" * 700_000 + b"".join(sentences(2000))) * 3)
    assert count_lines(tmp_path / name) == 2_106_000


def test_a_file_that_is_read_whole_may_reach_its_limit(tmp_path):
    (file := tmp_path / "a").write_bytes(b"abc\n" * (1 << 18))
    assert list(read_whole(file, 1 << 20)) == ["abc"] * (1 << 18)
    file.write_bytes(file.read_bytes() + b"d")
    with pytest.raises(InputError, match=r"a, line 262145: .* at most 1 MiB"):
        read_whole(file, 1 << 20)


def test_undecoded_lines_have_a_limit(tmp_path):
    lines = sentences(30_000)
    (file := tmp_path / "a").write_bytes(b"".join(lines))
    assert list(byte_lines(file)) == lines
    file.write_bytes(b"".join(lines) + b"a" * 3_000_000)
    with pytest.raises(InputError, match="line 30001: the line has more than"):
        list(byte_lines(file))
