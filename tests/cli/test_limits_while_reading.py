"""A limit stops the reading. Long files here end in a bad line, which must not be reached."""

import gzip
import lzma
from functools import cache
from pathlib import Path

import pytest

from .conftest import COMMANDS

PACKERS = {".gz": gzip.compress, ".xz": lzma.compress}
ROW = "{} ||| a ||| F0= 0 G= 0 0 ||| 0"
NOT_TEXT = "\0"


@cache
def billion_line_ends(suffix):
    return PACKERS[suffix](b"\n" * 10_000_000) * 100


def with_file(command, old, new):
    words = COMMANDS[command].split()
    return " ".join(new if word == old else word for word in words)


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("command", [name for name in COMMANDS if " < " not in COMMANDS[name]])
def test_a_billion_line_ends_for_any_text(desk, command, suffix):
    for name in desk.texts_of(command):
        Path(packed := name + suffix).write_bytes(billion_line_ends(suffix))
        desk.stops(with_file(command, name, packed), f"{packed}, line", "lines for each packed")


@pytest.mark.parametrize("kind", ["po", "tmx", "csv", "jsonl"])
def test_a_billion_line_ends_as_a_corpus(desk, kind):
    Path(name := f"a.{kind}.gz").write_bytes(billion_line_ends(".gz"))
    desk.stops(f"corpus import {name} --lang es-pt --out out", name, "lines for each packed byte")


@pytest.mark.parametrize("name", ["lm.arpa", "phrase-table"])
def test_a_billion_line_ends_in_a_model(desk, name):
    ini = Path("smt/moses.ini")
    (old,) = (word for word in ini.read_text().split() if word.startswith("path=") and name in word)
    ini.write_text(ini.read_text().replace(old, "path=model.gz"))
    Path("smt/model.gz").write_bytes(billion_line_ends(".gz"))
    desk.stops("smt-decode", "model.gz, line", "lines for each packed byte")


def test_a_catalogue_of_4_gib(desk):
    entry = 'msgid "{0}"\nmsgstr "{0}"\n\n'.format("a few words " * 10).encode()
    member = gzip.compress(entry * ((64 << 20) // len(entry)))
    Path("pt.po.gz").write_bytes(member * 64)
    last_entry = 3 * ((256 << 20) // len(entry))
    desk.stops(
        "corpus import pt.po.gz --lang es-pt --out out",
        f"pt.po.gz, line {last_entry // 10}",
        "at most 256 MiB",
    )


@pytest.mark.parametrize(
    ("file", "command", "mib"),
    [
        ("weights", "rerank", 16),
        ("smt/moses.ini", "smt-decode", 16),
        ("model/nmt/vocab.yml", "nmt-generate", 64),
        ("combiner/combiner.json", "combine-apply", 256),
    ],
)
def test_the_size_of_a_file_that_is_read_whole(desk, file, command, mib):
    with Path(file).open("r+b") as stream:
        stream.truncate(4 << 30)
    desk.stops(command, f"{Path(file).name}, line", f"at most {mib} MiB")


def test_too_many_candidates(desk, list_reader):
    desk.write("x.nbest", [*[ROW.format(0)] * 120_000, NOT_TEXT])
    desk.stops(list_reader, "x.nbest, line 100001", "id 0 has more than 100,000 candidates")


def test_too_many_candidates_among_others(desk):
    desk.write("x.nbest", [*[ROW.format(1), ROW.format(0)] * 110_000, NOT_TEXT])
    desk.stops("tune", "x.nbest, line 200001", "id 1 has more than 100,000 candidates")


@pytest.mark.parametrize("command", ["tune", "rerank"])
def test_too_many_candidates_from_fairseq(desk, command):
    desk.write("x.nbest", [*["H-0\t-1\ta", "D-0\t-1\ta"] * 120_000, NOT_TEXT])
    desk.stops(command, "x.nbest, line 200001", "id 0 has more than 100,000 candidates")


def test_too_many_segments_to_read_whole(desk):
    desk.write("x.nbest", [*map(ROW.format, range(9_999_998, 10_020_000)), NOT_TEXT])
    desk.stops("tune", "x.nbest, line 3", "id 10000000", "at most 10,000,000")


def test_a_list_that_runs_on(desk, list_reader):
    desk.write("x.nbest", [*map(ROW.format, range(130_000)), NOT_TEXT])
    if list_reader in ("merge", "rerank"):  # There is nothing for it to belong with.
        desk.stops(list_reader, "x.nbest, line 130001")
    else:
        desk.stops(list_reader, "x.nbest", "id ")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("tune", "ref"),
        ("ablate", "ref"),
        ("evaluate", "a.txt"),
        ("combine-fit", "ref"),
        ("mbr-systems", "b.txt"),
        ("mbr-nbest", "src"),
        ("mbr-flat", "flat"),
        ("smt-train", "ref"),
    ],
)
def test_a_text_that_runs_on(desk, command, file):
    desk.write(file, [*desk.lines(file), *["a"] * 210_000, NOT_TEXT])
    desk.stops(command, file, "more than")


def test_vectors_that_run_on(desk):
    desk.write("es.vec", ["2 1", *["a 1"] * 110_000, NOT_TEXT])
    desk.stops("usmt-map", "es.vec", "announces 2 words, and more than 100002 follow")


def test_json_lines_that_run_on_or_are_run_past(desk):
    records = [f'{{"id": {n}, "text": "a"}}' for n in range(110_000)]
    desk.write("long.jsonl", [*records, NOT_TEXT])
    desk.write("short.jsonl", records[:2])
    desk.write("long.txt", [*["a"] * 210_000, NOT_TEXT])
    desk.write("short.txt", ["a", "a"])
    for source in ("short.jsonl", "short.txt"):
        words = f"mbr --systems long.jsonl --source {source}"
        desk.stops(words, "long.jsonl, line 100003", f"{source} has 2 segments")
    words = "mbr --systems long.txt --source short.jsonl"
    desk.stops(words, "short.jsonl has 2", "long.txt has more than")
