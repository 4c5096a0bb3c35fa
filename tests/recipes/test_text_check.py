"""Text that would waste a run stops it, and a dry run too, before anything is written."""

import json
import random
import re
import shutil

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.resources import Resources
from nmtsmt.pipeline.runner import foresee_steps, run_steps
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.forecast import forecast
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan
from nmtsmt.recipes.summary import print_forecast
from nmtsmt.recipes.text_check import check_text

KINDS = ["wmt19", "usmt", "wmt23"]
LETTERS = {"es": ("bcdlmnñ", "aeio"), "pt": ("bcdhmrç", "aãou")}


@pytest.fixture
def text(tmp_path):
    """Two invented languages that translate word for word."""
    draw = random.Random(0)

    def word(consonants, vowels):
        syllables = range(draw.randint(1, 4))
        return "".join(draw.choice(consonants) + draw.choice(vowels) for _ in syllables)

    words = [[word(*letters) for letters in LETTERS.values()] for _ in range(300)]
    for name, count in {"train": 900, "dev": 80, "test": 80, "news": 80, "mono": 300}.items():
        rows = [draw.choices(words, k=draw.randint(3, 15)) for _ in range(count)]
        for side, language in enumerate(LETTERS):
            lines = (" ".join(pair[side] for pair in row) + "." for row in rows)
            write_lines(tmp_path / "text" / f"{name}.{language}", lines)
    return tmp_path / "text"


def load(text, kind="wmt19", **settings):
    if kind != "wmt19":
        pytest.importorskip({"usmt": "gensim", "wmt23": "faiss"}[kind])
    given = {"data.dir": text, "source": "es", "target": "pt", "data.tests": "test,news"}
    return load_recipe(kind, given | {f"data.{key}": value for key, value in settings.items()})


def check(text, kind="wmt19", **settings):
    recipe = load(text, kind, **settings)
    check_text(recipe, text.parent / "work", plan(recipe))


def lines(path):
    return list(read_lines(path))


def edit(path, change):
    write_lines(path, change(lines(path)))


def swap(text, name):
    es, pt = (lines(text / f"{name}.{language}") for language in LETTERS)
    write_lines(text / f"{name}.es", pt)
    write_lines(text / f"{name}.pt", es)


def lose_line(number):
    return lambda rows: [*rows[: number - 1], *rows[number:], ""]


@pytest.mark.parametrize("kind", KINDS)
def test_good_text_passes_without_a_word(text, kind, caplog):
    check(text, kind)
    assert not caplog.text and not (text.parent / "work").exists()


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"um\ndois\n", r"train.es has 900, \S+train.pt has 2"),
        (b"\n \n", "train.pt: the file has no text"),
        (b"um\ncaf\xe9\n", "train.pt, line 2: the file is not UTF-8"),
        (None, r"train.pt, line [1-4]: .* slipped by a line.* --set data.accept=slip"),
    ],
)
def test_the_command_stops_and_writes_nothing(call, text, options, content, message):
    if content:
        (text / "train.pt").write_bytes(content)
    else:
        edit(text / "train.pt", lose_line(1))
    result = call("run", "wmt19-small", "--work", "work", "--set", "data.dir=text", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(message, " ".join(result.stderr.split()))
    assert not (text.parent / "work").exists()


@pytest.mark.parametrize(
    ("kind", "name", "line"),
    [("wmt19", "train", 700), ("wmt19", "dev", 1), ("usmt", "test", 30), ("wmt23", "news", 40)],
)
def test_a_slip_is_placed(text, kind, name, line):
    edit(text / f"{name}.pt", lose_line(line))
    with pytest.raises(InputError, match=f"{name}.pt, line .* goes with line N-1") as error:
        check(text, kind)
    assert int(re.search(r"line (\d+)", str(error.value))[1]) == pytest.approx(line, abs=5)
    check(text, kind, accept="slip")


def test_unequal_files_say_where_they_part(text):
    edit(text / "train.es", lambda rows: rows[:500] + rows[502:])
    with pytest.raises(InputError, match=r"has 898.* has 900.* near line (49\d|50\d)"):
        check(text, accept="languages")


def test_a_slipped_column_of_a_table_is_found(text):
    es, pt = (lines(text / f"train.{language}") for language in LETTERS)
    table, plain = text.parent / "pairs.tsv", text.parent / "plain"
    shutil.copytree(text, plain, ignore=shutil.ignore_patterns("train.*", "dev.*"))
    write_lines(table, map("\t".join, zip(es, pt, strict=True)))
    check(plain, corpus=table)
    write_lines(table, map("\t".join, zip(es, pt[1:], strict=False)))
    with pytest.raises(InputError, match=r"pairs.tsv \(imported as train.pt\), .* slipped"):
        check(plain, corpus=table)


@pytest.mark.parametrize(
    ("kind", "name"),
    [*(("wmt19", n) for n in ("train", "dev", "news", "mono")), ("usmt", "dev"), ("usmt", "mono")],
)
def test_the_swapped_set_is_named(text, kind, name):
    swap(text, name)
    with pytest.raises(InputError, match=rf"{name}.es, line 1: it and \S+{name}.pt seem swapped"):
        check(text, kind)
    check(text, kind, accept="languages")


@pytest.mark.parametrize("name", ["train", "test", "mono"])
def test_one_language_on_both_sides(text, name):
    shutil.copy(text / f"{name}.es", text / f"{name}.pt")
    with pytest.raises(InputError, match=rf"{name}.pt, line 1: .*(same language|should be in pt)"):
        check(text)


def test_a_file_named_by_its_key_is_checked(text):
    with pytest.raises(InputError, match=r"mono.es, line 1: it should be in pt"):
        check(text, **{"files.mono.pt": text / "mono.es"})


@pytest.mark.parametrize(("kind", "name"), [("wmt19", "train"), ("usmt", "mono")])
def test_a_set_copied_from_training_text_stops(text, kind, name):
    for language in LETTERS:
        copied = lines(text / f"{name}.{language}")[100:150]
        edit(text / f"news.{language}", lambda rows, copied=copied: rows[:30] + copied)
    with pytest.raises(
        InputError, match=rf"news.es, line 31: 50 of the 80 .* line 101 of \S+{name}"
    ):
        check(text, kind)
    check(text, kind, accept="overlap")


def test_overlap_is_left_out_of_all_training_and_counted(text, caplog):
    edit(text / "train.es", lambda rows: [f"{row} {row}" for row in rows])  # Not stock phrases.
    train, mono = lines(text / "train.es"), lines(text / "mono.pt")
    edit(text / "dev.es", lambda rows: [f"¡{train[4].upper()}", train[7], *rows[2:]])
    edit(text / "news.pt", lambda rows: [mono[9].replace(" ", "  "), *rows[1:]])
    check(text)
    assert "train: 2 of 900 lines are left out" in caplog.text and "(2 of dev)" in caplog.text
    assert "mono.pt: 1 of 300 lines are left out" in caplog.text
    report = plan(load(text)).details["overlap"]
    run = run_steps([report], text.parent / "work")
    assert json.loads(run.path(report).read_text())["train"] == {
        "lines": 900,
        "left_out": 2,
        "found": {"dev": 2, "test": 0, "news": 0},
    }
    for file, dropped in {"train.es": (4, 7), "train.pt": (4, 7), "mono.pt": (9,)}.items():
        kept = [line for i, line in enumerate(lines(text / file)) if i not in dropped]
        assert lines(run.folders["overlap"] / file) == kept


@pytest.mark.parametrize("kind", KINDS)
def test_no_step_reads_training_text_that_has_overlap(text, kind):
    from nmtsmt.pipeline.step import map_inputs

    for language in LETTERS:
        shutil.copy(text / f"mono.{language}", text / f"datastore.{language}")
    read = []
    for step in ordered_steps(plan(load(text, kind)).targets):
        if step.name not in ("data", "overlap"):
            map_inputs(step.inputs, read.append)
    sets = {item.name.split(".")[0] for item in read if item.step.name == "data"}
    assert sets == {"dev", "test", "news"}


def test_text_is_checked_again_only_if_it_or_the_accepted_alarms_change(text, monkeypatch):
    edit(text / "dev.pt", lose_line(1))
    run_steps([plan(load(text, accept="slip")).details["overlap"]], text.parent / "work")
    with pytest.raises(InputError, match="slipped"):
        check(text)
    monkeypatch.delattr("nmtsmt.recipes.text_check._check")
    check(text, accept="slip")


def test_a_dry_run_after_adding_a_test_set_promises_no_training(finished, tmp_path, capfd):
    for language, line in {"es": "El gato ve.", "pt": "O gato vê."}.items():
        write_lines(tmp_path / f"news.{language}", [line])
    settings = {f"data.files.news.{code}": tmp_path / f"news.{code}" for code in LETTERS}
    settings["data.tests"] = "test,news"

    def foresee():
        recipe = load_recipe(finished / "tiny.yaml", settings)
        return recipe, foresee_steps(plan(recipe).targets, finished / "work")

    _, steps = foresee()
    new = {step.name for step, _ in steps if "news" in step.name}
    assert {step.name for step, cached in steps if cached is False} == {"data", *new}
    print_forecast(forecast(steps, Resources(2, 8)), tmp_path)
    printed = capfd.readouterr().out
    assert re.search(r"nmt.l2r1 +only if its input changes", printed)
    assert f"{len(new) + 1} of {len(steps)} steps to run, and " in printed

    settings["nmt.training.max_updates"] = 21
    states = {step.name: cached for step, cached in foresee()[1]}
    assert (states["nmt.l2r1"], states["smt.tune"]) == (False, None)


@pytest.mark.parametrize("pair", ["es-pt", "pt-es", "en-ja", "ja-en"])
def test_the_shared_corpora_raise_no_alarm(shared, tmp_path, pair, caplog):
    source, target = pair.split("-")
    folder = shared / "data" / "-".join(sorted((source, target)))
    settings = {"source": source, "target": target, "data.dir": folder, "data.tests": "test,news"}
    recipe = load_recipe("wmt19", settings)
    check_text(recipe, tmp_path / "work", plan(recipe))
    assert [r.message for r in caplog.records if "there is no mono" not in r.message] == []
