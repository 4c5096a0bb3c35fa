"""``translate`` on a localisation file, and on a pipe."""

import os
import select
import subprocess
import sys
import threading
from pathlib import Path

import polib
import pytest

from nmtsmt.core.lines import set_user_encoding
from nmtsmt.core.pipe import watched_input

TRANSLATE = "translate --model model --system smt --threads 1"


def test_a_catalogue_gets_what_its_lines_would(desk):
    expected = dict(zip(desk.lines("src"), desk.output(f"{TRANSLATE} < src"), strict=True))
    desk.write("a.pot", (f'msgid "{polib.escape(line)}"\nmsgstr ""\n' for line in expected))
    first = desk.run(f"{TRANSLATE} --file a.pot --out pt.po")
    assert f"Entries filled and marked for review: {len(expected)}." in first.stderr
    assert {e.msgid: e.msgstr for e in polib.pofile("pt.po").fuzzy_entries()} == expected
    again = desk.run(f"{TRANSLATE} --file pt.po --out -")
    assert again.stdout == Path("pt.po").read_text() and "Nothing is untranslated" in again.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--file a.po", "--file needs --out"),
        ("--out out", "--out has no effect without --file"),
        ("--file a.po --out out --nbest 2", "--nbest has no effect with --file"),
        ("--file src --out out", "Plain text goes to standard input"),
        ("--file none.po --out out", "none.po: cannot be read"),
        ("--file a.po --out ref", "ref: is in the way"),
    ],
)
def test_what_is_refused(desk, options, message):
    desk.write("a.po", ['msgid "gato"', 'msgstr ""'])
    desk.stops(f"{TRANSLATE} {options}", message)


def test_a_glossary_and_a_memory_reach_a_file(desk):
    desk.write("terms.tsv", ["es\tpt", "gato\tbichano"])
    desk.write("pt.po", ['msgid "Hay %s aquí"', 'msgstr "Cá estão %s"'])
    desk.write("a.pot", ['msgid "el gato"', 'msgstr ""', 'msgid "Hay %s aquí\\n"', 'msgstr ""'])
    command = f"{TRANSLATE} --glossary terms.tsv --memory pt.po --file a.pot --out"
    term, known = (entry.msgstr for entry in polib.pofile(desk.result(f"{command} out")))
    assert "bichano" in term and known == "Cá estão %s\n"
    desk.stops(f"{command} pt.po --force", "pt.po: is an input")


def test_a_writer_that_waits_gets_each_answer(desk):
    desk.write("src", lines := ["", "<b>el gato</b>", *desk.lines("src")[:3]])
    expected = desk.output(f"{TRANSLATE} < src")
    command = [sys.executable, "-m", "nmtsmt", *TRANSLATE.split()]
    with subprocess.Popen(command, bufsize=0, stdin=-1, stdout=-1) as process:
        try:
            for line, answer in zip(lines, expected, strict=True):
                process.stdin.write(f"{line}\n".encode())
                assert select.select([process.stdout], [], [], 120)[0]
                assert process.stdout.readline().decode() == f"{answer}\n"
        finally:
            process.stdin.close()
    assert process.returncode == 0


@pytest.fixture
def writer(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as stream:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", stdin)
        yield stream
    set_user_encoding("utf-8")


def test_a_fast_writer_is_read_to_its_end(writer):
    lines = [f"línea {number}" for number in range(50_000)]

    def write():
        with writer:
            writer.write("\n".join(lines[2000:]).encode())

    writer.write("".join(f"{line}\n" for line in lines[:2000]).encode())
    with watched_input() as pipe:
        (thread := threading.Thread(target=write)).start()
        assert [list(burst) for burst in pipe.bursts()] == [lines]
    thread.join()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_half_a_line_waits_for_its_end(writer, encoding):
    set_user_encoding(encoding.removesuffix("-sig"))
    data = "a\r\n上\ndé\nf".encode(encoding)
    cut = len("a\r\n上\nd".encode(encoding)) + 1
    with watched_input() as pipe:
        bursts = map(list, pipe.bursts())
        writer.write(data[:cut])
        assert not pipe.may_be_test_set() and next(bursts) == ["a", "上"]
        writer.write(data[cut:])
        writer.close()
        assert list(bursts) == [["dé", "f"]]


@pytest.mark.parametrize("start", ['<?xml version="1.0"?>\n', '<!-- a -->\n<srcset setid="a">\n'])
def test_a_test_set_is_told_from_its_start(writer, start):
    writer.write(start.encode())
    with watched_input() as pipe:
        assert pipe.may_be_test_set()
