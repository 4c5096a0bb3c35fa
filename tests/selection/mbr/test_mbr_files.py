import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.shard import Shard
from nmtsmt.selection.inputs import CandidateFiles
from nmtsmt.selection.mbr import stream
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.selection.mbr.stream import output_lines, plan_segments
from nmtsmt.selection.merge import merge

LISTS = [[f"a cat {n}", f"the cat {n}", f"the cats {n}"] for n in range(40)]
BEST = [texts[1] for texts in LISTS]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def nbest(name, lists):
    rows = lists.items() if isinstance(lists, dict) else enumerate(lists)
    return write(name, (f"{n} ||| {t} ||| F0= -1 ||| -1" for n, texts in rows for t in texts))


def run(shard=None, with_scores=False, **files):
    files = CandidateFiles(**files, texts_only=True)
    return list(output_lines(Mbr(), files, plan_segments(files, shard), with_scores=with_scores))


def test_every_kind_of_input_gives_the_same_choice():
    source = write("source", [""] * 40)
    systems = [write(f"s{n}", column) for n, column in enumerate(zip(*LISTS, strict=True))]
    halves = [nbest("a", [t[:1] for t in LISTS]), nbest("b", [t[1:] for t in LISTS])]
    flat = write("flat", [text for texts in LISTS for text in texts])
    assert run(systems=[f"first={systems[0]}", *systems[1:]], source=source) == BEST
    assert run(nbest=halves, source=source) == BEST
    assert run(nbest=halves[1:], systems=systems[:1], source=source) == BEST
    assert run(flat=flat, per_source=3, source=source) == BEST


def test_one_list_may_fill_anothers_gap():
    lists = [nbest("a", {0: ["x"], 2: ["", "z"]}), nbest("b", {1: ["y"]})]
    assert run(nbest=lists) == ["x", "y", "z"]


def test_a_system_given_twice_votes_twice():
    assert run(systems=[write("a", ["one"]), write("b", ["two"]), "b"]) == ["two"]


@pytest.mark.parametrize("parts", [1, 3, 50])
def test_shards_join_to_the_whole(parts, monkeypatch):
    monkeypatch.setattr(stream, "_MAX_SEGMENTS_PER_BATCH", 7)
    file = nbest("list", LISTS)
    shards = [run(Shard(n + 1, parts), nbest=[file]) for n in range(parts)]
    assert [line for shard in shards for line in shard] == BEST


def test_output_starts_before_the_input_is_read(monkeypatch):
    monkeypatch.setattr(stream, "_MAX_SEGMENTS_PER_BATCH", 2)
    files = CandidateFiles(flat=write("flat", "aa" * 64 + "c"), per_source=2)
    lines = output_lines(Mbr(), files, None)
    assert next(lines) == "a"
    with pytest.raises(InputError):
        list(lines)


def test_json_lines_are_joined_by_id(caplog):
    def records(name, texts):
        return write(name, (json.dumps({"id": n, "text": t}) for n, t in texts.items()))

    files = {
        "source": records("source.jsonl", {"p": "1", "q": "2", "r": "3"}),
        "systems": [records("a.jsonl", {"p": "x"}), records("b.jsonl", {"q": "y\nz", "p": "x"})],
    }
    chosen = [{"id": "p", "text": "x"}, {"id": "q", "text": "y\nz"}, {"id": "r", "text": ""}]
    assert list(map(json.loads, run(**files))) == chosen
    assert "no system has id 'r'" in caplog.text
    detailed = json.loads(run(with_scores=True, **files)[1])
    assert detailed == chosen[1] | {"index": 1, "scores": [None, 100]}


def test_empty_files_give_no_output():
    write("empty", [])
    assert run(nbest=["empty"]) == run(systems=["empty"]) == run(flat="empty", per_source=2) == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"flat": "seven", "per_source": 3}, "7 lines, which is not a multiple of 3"),
        (
            {"flat": "seven", "per_source": 1, "source": "three"},
            "7 segments in seven and 3 lines in three",
        ),
        ({"systems": ["seven", "three"]}, "seven has 7, three has 3"),
        ({"nbest": ["gap"]}, "id 1 has no candidates"),
        ({"nbest": ["gap", "gap"]}, "id 1 has no candidates"),
        ({"nbest": ["four"], "source": "three"}, "id 3 has no source"),
        ({"nbest": ["four"], "source": "seven"}, "id 4 has no candidates"),
        ({"nbest": ["absent"]}, "absent: cannot be read"),
        ({"nbest": ["four"], "systems": ["three"]}, "4 segments in four and 3 lines in three"),
        ({"nbest": ["four"], "flat": "seven", "per_source": 1}, "without --nbest"),
        ({}, "--nbest, --systems or both"),
        ({"flat": "seven"}, "--per-source"),
        ({"nbest": ["-"], "source": "-"}, "only one file"),
        ({"nbest": ["-"], "shard": Shard(1, 2)}, "pipe"),
    ],
)
def test_faulty_files_are_named(files, message):
    write("seven", "abcdefg")
    write("three", "abc")
    nbest("gap", {0: "a", 2: "c"})
    nbest("four", "abcd")
    with pytest.raises(InputError, match=message):
        run(**files)


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "a/b", "1/0"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(InputError, match="from 1 to N"):
        Shard.parse(text)


def test_a_real_moses_list(shared):
    path = shared / "golden/moses/dev.nbest.gz"
    raw = merge({"smt": read_nbest(path)}, languages="es-pt")
    assert run(nbest=[path]) == Mbr(checks=False).select(raw.lists())


def test_the_command_takes_awkward_text(cli):
    Path("a").write_bytes("\ufeffred\u2028fox\r\n\r\ntea".encode())
    write("b", ["red\u2028fox", "", "cafe\u0301"])
    result = cli("mbr", "--systems", "a", "b", "-", stdin="dog\n\ncaf\u00e9\n")
    assert (result.returncode, result.stdout) == (0, "red\u2028fox\n\ncafe\u0301\n")


def test_the_commands_options_reach_the_rule(cli):
    result = cli(
        *("mbr", "--nbest", nbest("list", LISTS), "--utility", "bleu", "--tokenize", "char"),
        *("--exclude-self", "--aggregate", "--shard", "40/40", "--scores"),
    )
    [expected] = Mbr("bleu", tokenize="char", include_self=False, aggregate=True).scores(LISTS[-1:])
    record = json.loads(result.stdout)
    assert (record["id"], record["scores"]) == (39, pytest.approx(expected))


def test_a_late_fault_leaves_no_output(cli):
    result = cli("mbr", "--candidates", write("flat", ["a"] * 2001), "--per-source", 2)
    assert (result.returncode, result.stdout) == (2, "")
    assert "2001 lines" in result.stderr


def test_comet_asks_for_the_source_before_loading_a_model(cli):
    result = cli("mbr", "--systems", write("a", "x"), "--utility", "comet:./absent")
    assert result.returncode == 2
    assert "--source" in result.stderr


def test_an_entry_point_adds_a_utility(cli, monkeypatch, tmp_path):
    Path("longest.py").write_text(
        "from nmtsmt.selection.mbr.utility import Utility\n"
        "class Longest(Utility):\n"
        "    def pairwise(self, hypotheses, references, source):\n"
        "        return [[len(h)] * len(references) for h in hypotheses]\n"
    )
    Path("longest-1.dist-info").mkdir()
    write("longest-1.dist-info/METADATA", ["Name: longest", "Version: 1"])
    write("longest-1.dist-info/entry_points.txt", ["[nmtsmt.utilities]", "long = longest:Longest"])
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    result = cli("mbr", "--nbest", nbest("list", LISTS[:1]), "--utility", "long")
    assert result.stdout == "the cats 0\n"


@pytest.mark.parametrize("utility", ["chrf", "bleu"])
def test_ngram_utilities_import_nothing_heavy(utility):
    command = [sys.executable, "-X", "importtime", "-m", "nmtsmt", "mbr", "--utility", utility]
    result = subprocess.run([*command, "--nbest", nbest("list", LISTS)], capture_output=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().split("\n")}
    assert "numpy" in imported
    assert not imported & {"torch", "scipy", "sklearn", "sacrebleu", "sacremoses"}
