"""Line ends, byte-order marks, encodings and empty files."""

import gzip
import os
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from nmtsmt.text.subwords import Bpe

FALSE_ENDS = "\u2028\u2029\x85\x0c\r"
MODEL_TEXTS = ["lm.arpa", "weights", "smt/moses.ini", "combiner/combiner.json"]


def from_windows(text):
    return "\ufeff" + text.removesuffix("\n").replace("\n", "\r\n")


def test_a_bom_crlf_and_no_last_line_end_change_nothing(desk, command):
    clean = desk.clean_result(command)
    inner = [p for p in Path("model").rglob("*.*") if p.suffix not in (".bin", ".npz")]
    desk.edit([*desk.texts_of(command), *MODEL_TEXTS, *inner], from_windows)
    for table in Path("smt").glob("*.gz"):
        text = from_windows(gzip.decompress(table.read_bytes()).decode())
        table.write_bytes(gzip.compress(text.encode()))
    assert desk.result(command) == clean


def test_false_line_ends_shift_nothing(desk, command):
    def lines(made):  # A score's last digits depend on the rest of its batch.
        return [line.partition("||| F0=")[0] for line in made.split("\n")]

    clean = lines(desk.clean_result(command))
    odd = "".join(f"{end}e" for end in FALSE_ENDS)
    desk.edit(desk.texts_of(command), lambda text: text.replace("come", f"com{odd}"))
    found = lines(desk.result(command))
    if command in ("combine-fit", "drnmt-train", "lm-train"):
        assert re.search('3 segments|"lists": 3|\x0ce e$', "\n".join(found), re.MULTILINE)
        return
    if command == "knn-build":  # Five more words, and no more end symbols. The rest is binary.
        assert '  "entries": 15,' in clean and '  "entries": 20,' in found
        return
    assert len(found) == len(clean)
    if command != "smt-train":  # It pools the segments.
        assert [line for line in found if "bebe" in line] == [s for s in clean if "bebe" in s]


def test_a_file_with_only_carriage_returns_stops(desk, command):
    desk.edit(desk.texts_of(command), lambda text: text.replace("\n", "\r"))
    desk.stops(command, "line 1", "carriage return alone")


def test_a_stray_carriage_return_is_no_word_of_a_language_model(desk):
    clean = desk.clean_result("lm-train")
    desk.edit("ref", lambda text: text.replace("bebe", "bebe\r \r"))
    assert desk.result("lm-train") == clean


def test_blank_lines_after_a_list_change_nothing(desk, list_reader):
    clean = desk.clean_result(list_reader)
    desk.edit("x.nbest", lambda text: text + "\n \n")
    assert desk.result(list_reader) == clean


@pytest.mark.parametrize("name", ["tune", "drnmt-train"])
@pytest.mark.parametrize("file", ["ref", "x.nbest"])
def test_decomposed_accents_teach_the_same(desk, name, file):
    clean = desk.clean_result(name)
    desk.edit(file, lambda text: unicodedata.normalize("NFD", text))
    assert desk.result(name) == clean


def test_ablation_scores_as_sacrebleu_does_and_warns_of_decomposed_accents(desk):
    desk.edit("ref", lambda text: unicodedata.normalize("NFD", text))
    assert "decomposed accents (NFD) in the references" in desk.run("ablate").stderr


@pytest.mark.parametrize("name", ["knn-build", "drnmt-train"])
def test_a_pipe_is_refused_where_text_is_read_twice(desk, name):
    desk.clean_result(name)
    Path("ref").unlink()
    os.mkfifo("ref")
    desk.stops(name, "ref", "twice")


def test_a_score_table_from_a_spreadsheet(desk):
    desk.write("qe", ["a\tb", "1\t2", "3\t", "0\t1"])
    clean = desk.result("combine-fit", "--scores", "qe")
    desk.write("qe", ['"a"\tb \t', '"1"\t2\t', "3\t\t", "0\t1\t", "\t\t", ""])
    assert desk.result("combine-fit", "--scores", "qe") == clean


@pytest.mark.parametrize("end", FALSE_ENDS)
def test_false_line_ends_in_bpe_codes(desk, end):
    desk.write("codes", ["#version: 0.2", f"{end} b</w>", f"a {end}b</w>"])
    assert Bpe("codes").encode(f"a{end}b") == [f"a{end}b"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_never_guessed(desk, command, encoding):
    names = [name for name in desk.texts_of(command) if name != "links"]
    for name in names if encoding == "latin-1" else names[:1]:
        text = Path(name).read_bytes()
        desk.edit(name, lambda text: text.encode(encoding))
        line = next(n for n, row in enumerate(text.split(b"\n"), 1) if not row.isascii())
        line = 1 if encoding == "utf-16" else line
        place = "standard input" if names == ["src"] else name
        desk.stops(command, f"{place}, line {line}", "not UTF-8", "--encoding")
        Path(name).write_bytes(text)


def test_a_named_encoding_changes_nothing(desk, command):
    clean = desk.clean_result(command)
    desk.edit(desk.texts_of(command), lambda text: text.encode("utf-16"))
    assert desk.result(command, "--encoding", "utf-16") == clean


def test_utf_8_works_in_any_locale(desk):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run(
        [sys.executable, "-m", "nmtsmt", "smt", "decode", "--ini", "smt/moses.ini"],
        input=Path("src").read_bytes(),
        env=ascii_only,
        capture_output=True,
    )
    assert result.stdout == Path("ref").read_bytes()


def test_an_empty_file_is_translated_as_nothing(desk, translator):
    desk.write("src", [])
    assert desk.result(translator) == ""


@pytest.mark.parametrize(
    "name", ["merge", "score", "rerank", "mbr-nbest", "mbr-systems", "mbr-flat", "combine-apply"]
)
def test_empty_candidates_give_nothing(desk, name):
    desk.edit(desk.texts_of(name), lambda _: "")
    assert desk.result(name) == ""


def test_nothing_is_trained_on_empty_files(desk, trainer):
    desk.edit(desk.texts_of(trainer), lambda _: "")
    desk.stops(trainer)


def test_one_empty_file_among_others_is_named(desk, pairing_command):
    for name in desk.texts_of(pairing_command)[-2:]:
        lines = desk.lines(name)
        desk.write(name, [])
        if pairing_command in ("mbr-systems", "combine-apply") and name in ("b.txt", "c.txt"):
            assert f"{name} is empty, so it is left out" in desk.run(pairing_command).stderr
        else:
            desk.stops(pairing_command, name)
        desk.write(name, lines)
