"""Every command that writes leaves alone what is not its own untouched output."""

import os
import re
import shutil
from pathlib import Path

import pytest
import typer

import nmtsmt
from nmtsmt.cli.main import build_app

from .conftest import COMMANDS, ON_DEMAND, write_once

WRITERS = {name: words for name, words in COMMANDS.items() if " --out " in words}
WRITERS["ablate"] = f"{COMMANDS['ablate']} --plots out"
ELSEWHERE = {
    "run": "tests/recipes/test_work_folder.py",
    "clean": "tests/pipeline/test_faults.py",
    "translate": "tests/text/localisation/test_localise_destination.py",
}
MINE = b"my own notes\n"


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield "-".join([*words, name]), command


def test_every_command_with_an_output_option_is_tried_here():
    def writes(option):
        named = re.fullmatch(r"--(out|out-.*|output|work|plots|force|save.*)", option.opts[0])
        return named or re.search(r"\b(to write|save)\b", getattr(option, "help", "") or "")

    found = dict(commands(typer.main.get_command(build_app())))
    writers = {name for name, command in found.items() if any(map(writes, command.params))}
    assert writers == {*WRITERS, *ELSEWHERE}
    for name in writers - {"clean"}:
        assert "--force" in [option.opts[0] for option in found[name].params], name


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


class Writer:
    def __init__(self, desk, clean_files, words):
        self.words, self._call = words.split(), desk.call
        if write := ON_DEMAND.get(self.words[0]):
            write_once(write, clean_files)
            shutil.copytree(clean_files, ".", dirs_exist_ok=True)
        before = snapshot()
        self.succeeds()
        self.written = sorted(snapshot().keys() - before.keys())
        assert self.written

    def succeeds(self, *options):
        result = self._call(*self.words, *options)
        assert result.returncode == 0, result.stderr

    def stops_at(self, path, *options):
        before, result = snapshot(), self._call(*self.words, *options)
        assert (result.returncode, result.stdout) == (2, ""), (path, result.stderr)
        assert result.stderr.startswith("error: ") and path.name in result.stderr
        assert snapshot() == before and not list(Path().rglob(".tmp-*"))

    def clear(self):
        for path in self.written:
            path.unlink(missing_ok=True)


@pytest.fixture(params=WRITERS)
def writer(request, desk, clean_files):
    return Writer(desk, clean_files, WRITERS[request.param])


def test_its_own_output_is_replaced_and_files_beside_it_stay(writer):
    for folder in {path.parent for path in writer.written}:
        (folder / ".git").mkdir()
        (folder / ".git/HEAD").write_bytes(MINE)
        (folder / "notes.pdf").write_bytes(MINE)
    before = snapshot()
    writer.succeeds()
    after = snapshot()
    assert after.keys() == before.keys()
    assert all(after[path] == before[path] for path in before.keys() - set(writer.written))


def test_an_edited_file_stops_it_before_any_work(writer):
    for path in writer.written:
        original = path.read_bytes()
        path.write_bytes(original + MINE)
        writer.stops_at(path)
        path.write_bytes(original)
    path.write_bytes(original + MINE)
    writer.succeeds("--force")
    assert MINE not in path.read_bytes()


def test_a_foreign_file_stops_it_before_any_work(writer):
    for path in writer.written:
        writer.clear()
        path.write_bytes(MINE)
        writer.stops_at(path)
    writer.succeeds("--force")
    assert path.read_bytes() != MINE


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_replaced(writer, link):
    inputs = {Path(word) for word in writer.words if Path(word).is_file()} - set(writer.written)
    assert inputs
    for path in writer.written:
        for given in inputs:
            writer.clear()
            link(given.absolute(), path)
            writer.stops_at(path, "--force")


@pytest.mark.parametrize(
    "command",
    [
        "tune --nbest x.nbest --ref ref --out ref",
        "tune --nbest x.nbest --ref ref --start weights --out ./weights",
        "tune --nbest x.nbest --ref ref --start smt/moses.ini --out smt/moses.ini",
        "tune --nbest named=x.nbest --ref ref --out x.nbest",
        "lm train --text ref --out ref",
        "usmt map --source out/source.vec --target pt.vec --out out",
    ],
)
def test_an_input_under_its_own_name_is_not_replaced_by_force(desk, command):
    assert desk.call(*COMMANDS["usmt-map"].split()).returncode == 0
    before, result = snapshot(), desk.call(*command.split(), "--force")
    assert result.returncode == 2 and "is an input" in result.stderr
    assert snapshot() == before


def test_standard_input_counts_as_an_input(desk, monkeypatch):
    with Path("ref").open() as text, pytest.raises(nmtsmt.InputError, match="is an input"):
        monkeypatch.setattr("sys.stdin", text)
        nmtsmt.train_lm(["-"], "ref", force=True)


def test_a_moses_model_is_neither_trained_over_nor_tuned_over(desk):
    Path("smt/smt.files.json").unlink()
    before = snapshot()
    train = COMMANDS["smt-train"].replace("--out out", "--out smt")
    for command in (train, "tune --nbest x.nbest --ref ref --out smt/moses.ini"):
        result = desk.call(*command.split())
        assert result.returncode == 2 and "smt/moses.ini" in result.stderr
    assert snapshot() == before


def test_a_kept_alignment_serves_the_next_training_and_stays(desk):
    train = [
        "smt",
        "train",
        "--source",
        "src",
        "--target",
        "ref",
        "--lm",
        "lm.arpa",
        "--out",
        "out",
    ]
    assert desk.call(*train).returncode == 0
    kept = Path("out/aligned.grow-diag-final-and")
    links = kept.read_bytes()
    assert desk.call(*train, "--alignment", kept).returncode == 0
    assert kept.read_bytes() == links
    assert desk.call(*train).returncode == 0


def test_several_commands_share_the_current_folder_with_their_inputs(desk, monkeypatch):
    Path("project").mkdir()
    for file in filter(Path.is_file, list(Path().iterdir())):
        shutil.copy(file, "project")
    monkeypatch.chdir("project")
    before = snapshot()
    for name in ["combine-fit", "usmt-map", "corpus-import", "smt-train"] * 2:
        result = desk.call(*COMMANDS[name].replace("--out out", "--out .").split())
        assert result.returncode == 0, result.stderr
    assert before.items() <= snapshot().items()
    assert {"combiner.json", "source.vec", "train.es", "moses.ini"} <= set(map(str, snapshot()))


def test_an_import_of_another_pair_stops(desk):
    assert desk.call(*COMMANDS["corpus-import"].split()).returncode == 0
    other, before = COMMANDS["corpus-import"].replace("es-pt", "gl-ca").split(), snapshot()
    result = desk.call(*other)
    assert result.returncode == 2 and "es-pt" in result.stderr and snapshot() == before
    assert desk.call(*other, "--force").returncode == 0
    assert Path("out/train.gl").exists() and not Path("out/train.es").exists()


def test_the_python_api_keeps_the_same_rules(desk):
    nbest, weights = nmtsmt.read_nbest("x.nbest"), nmtsmt.read_weights("weights")
    combiner = nmtsmt.Combiner.load("combiner")
    calls = {
        "list": lambda **how: nmtsmt.write_nbest("list", [nbest], **how),
        "tuned": lambda **how: nmtsmt.write_weights("tuned", weights, **how),
        "arpa": lambda **how: nmtsmt.train_lm(["ref"], "arpa", 2, **how),
        "combiner.json": lambda **how: combiner.save(".", **how),
        "lex.e2f": lambda **how: nmtsmt.train_smt("src", "ref", "lm.arpa", ".", "links", **how),
    }
    for name, write in calls.items():
        Path(name).write_bytes(MINE)
        before = snapshot()
        with pytest.raises(nmtsmt.InputError, match=name):
            write()
        assert snapshot() == before
        write(force=True)
        write()
        assert before.items() - snapshot().items() == {(Path(name), MINE)}
