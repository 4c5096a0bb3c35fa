"""Commands, saved outputs, other runs' folders and Marian models as a recipe's generators."""

import json
import shlex
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import nmtsmt
from nmtsmt import InputError
from nmtsmt.cli.main import build_app
from nmtsmt.core.errors import ProgramError
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.run import dry_run
from nmtsmt.system.outside import run_command, split_command

SMALL = {"nmt.left_to_right": 0, "nmt.right_to_left": 0, "backtranslation.lines": 0}
SMALL["report"] = False
# Tokenising and detokenising would not give any of this back.
SHOUT = "import sys\nfor line in sys.stdin: print(' ' + line.strip().upper(), '||| a  ,b &amp;')\n"


def lines(path):
    return list(nmtsmt.read_lines(path))


def python(code):
    return [sys.executable, "-c", code]


@pytest.fixture(scope="module")
def runs(tiny_recipe, run_inline):
    """``first`` has its own models; ``work`` brings those and three outside systems to SMT."""
    folder, recipe = tiny_recipe, tiny_recipe / "tiny.yaml"
    run_inline(recipe, folder / "work", SMALL | {"nmt.left_to_right": 1})
    shutil.copytree(folder / "work/model", folder / "first")
    shutil.copytree(folder / "work/outputs", folder / "first outputs")
    (folder / "shout.py").write_text(SHOUT)
    # As Marian leaves a model: any name, and the vocabularies somewhere else.
    (folder / "marian").mkdir()
    shutil.copy(folder / "first/nmt/l2r1/model.npz", folder / "marian/best.npz")
    shutil.copy(folder / "first/nmt/l2r1/bpe.codes", folder / "marian")
    vocabulary = str(shutil.copy(folder / "first/nmt/l2r1/vocab.yml", folder / "joint.yml"))
    (folder / "marian/best.npz.yml").write_text(json.dumps({"vocabs": [vocabulary] * 2}))
    for name in ("dev", "test"):
        # Unlike SMT, it knows that each translation ends in a spaced mark.
        marked = [line and f"{line[:-1]}  !" for line in lines(folder / f"data/{name}.pt")]
        (folder / f"data/{name}.pt").write_text("".join(f"{line}\n" for line in marked))
        text = "".join(f"{line or 'Please give me a text.'}\r\n" for line in marked)
        (folder / f"llm.{name}").write_bytes(text.encode("utf-8-sig"))
    (folder / "mixed.yaml").write_text(
        "base: tiny.yaml\n"
        "pretrained: {old: {path: marian/best.npz, beams: [2, 3]}}\n"
        "outside:\n"
        f"  shout: {{command: {json.dumps([sys.executable, str(folder / 'shout.py')])}}}\n"
        "  llm: {outputs: {dev: llm.dev, test: llm.test}}\n"
        "  usmt: {model: first, system: smt}\n"
    )
    run_inline(folder / "mixed.yaml", folder / "work", SMALL)
    return folder


@pytest.fixture
def model(runs, tmp_path):
    return shutil.copytree(runs / "work/model", tmp_path / "model")


def test_each_system_keeps_its_text_and_the_best_one_wins(runs):
    results = json.loads((runs / "work/results.json").read_text())
    assert list(results["systems"]) == ["smt", "nmt", "shout", "llm", "usmt", "combined"]
    outputs = {name: lines(runs / f"work/outputs/{name}.test.txt") for name in results["systems"]}
    sources = lines(runs / "data/test.es")
    assert outputs["shout"] == [s and f" {s.upper()} ||| a  ,b &amp;" for s in sources]
    assert outputs["llm"] == lines(runs / "data/test.pt")
    assert lines(runs / "work/outputs/combined.dev.txt") == lines(runs / "data/dev.pt")
    assert outputs["usmt"] == lines(runs / "first outputs/smt.test.txt")
    assert outputs["nmt"] == lines(runs / "first outputs/nmt.test.txt")
    nbest = nmtsmt.read_nbest(runs / "work/nbest/test.nbest.gz")
    assert outputs["llm"][0] in nbest.texts
    assert (nbest.origins == nbest.origin_names.index("usmt")).sum() > len(nbest)
    assert {"OLD", "CONSENSUS_llm"} <= nbest.features.keys()


def test_an_ablation_scores_each_rows_own_text(runs):
    systems = json.loads((runs / "work/results.json").read_text())["systems"]
    found = nmtsmt.ablate_run(runs / "work", modes=[], seeds=1)
    assert found.ablations["all"]["test"]["chrf"] == pytest.approx(
        systems["combined"]["test"]["chrf"]
    )
    assert found.oracle["test"]["llm"][0]["bleu"] == pytest.approx(100)


def test_a_copied_model_reproduces_every_output_and_names_no_command(runs, model):
    translator, sources = nmtsmt.Translator(model), lines(runs / "data/test.es")
    for name in translator.systems:
        output = translator.translate(
            sources,
            name,
            commands={"shout": python(SHOUT)} if name in ("shout", "combined") else None,
            outputs={"llm": lines(runs / "llm.test")} if name in ("llm", "combined") else None,
        )
        assert list(output) == lines(runs / f"work/outputs/{name}.test.txt")
    for file in (runs / "work/results.json", *filter(lambda p: p.is_file(), model.rglob("*"))):
        assert b"shout.py" not in file.read_bytes() and bytes(runs) not in file.read_bytes()


def test_translate_takes_commands_and_outputs_also_in_shards(runs, model):
    def translate(*arguments, source="test"):
        arguments = ["translate", "--model", model, "--system", "combined", *arguments]
        stdin = (runs / f"data/{source}.es").read_bytes()
        result = CliRunner().invoke(build_app(), map(str, arguments), stdin, catch_exceptions=False)
        return result.stdout

    both = ("--command", f"shout={shlex.join(python(SHOUT))}", "--outputs", f"llm={runs}/llm.test")
    parts = [translate(*both, "--shard", shard) for shard in ("1/2", "2/2")]
    assert "".join(parts) == (runs / "work/outputs/combined.test.txt").read_text()
    with pytest.raises(InputError, match=r"llm.test: there are 12 translations by llm, and 40"):
        translate(*both, source="mono")
    with pytest.raises(InputError, match="is not NAME=COMMAND"):
        translate("--command", "cat")


def test_a_command_for_a_system_that_takes_no_part_is_not_passed_over(model, caplog):
    translator, commands = nmtsmt.Translator(model), {"shout": "absent-program"}
    with pytest.raises(InputError, match="for shout has no effect on the system smt"):
        translator.translate(["gato"], "smt", commands=commands)
    content = json.loads((model / "system.json").read_text())
    (model / "system.json").write_text(json.dumps(content | {"best": "smt"}))
    translator = nmtsmt.Translator(model)
    assert len(list(translator.translate(["gato"], commands=commands))) == 1
    assert "no effect on the best system, smt" in caplog.text


def test_a_model_folder_runs_no_command(model):
    translator = nmtsmt.Translator(model)
    with pytest.raises(InputError, match=r"shout and llm.*--command shout=.*: smt, nmt, usmt\."):
        translator.translate(["gato"], "combined")
    with pytest.raises(InputError, match="no outside system called 'lm'"):
        translator.translate(["gato"], "smt", outputs={"lm": ["gato"]})
    with pytest.raises(InputError, match="2 translations by llm, and 1 lines"):
        list(translator.translate(["gato"], "llm", outputs={"llm": ["a", "b"]}))
    manifest = (model / "system.json").read_text()
    planted = manifest.replace('"kind": "outside",', '"kind": "outside", "command": ["cat"],')
    for text, message in (
        (planted, "command: Extra inputs"),
        (manifest.replace('"joined/usmt"', '"."'), "this very folder"),
    ):
        (model / "system.json").write_text(text)
        with pytest.raises(InputError, match=message):
            nmtsmt.Translator(model)


def test_editing_a_script_runs_it_again_and_trains_nothing(runs):
    def pending():
        steps = dry_run(runs / "mixed.yaml", runs / "work", SMALL)
        return {step.name for step, cached in steps if not cached}

    assert not pending()
    (runs / "shout.py").write_text(SHOUT + "# Changed.\n")
    names = pending()
    (runs / "shout.py").write_text(SHOUT)
    assert "outside.shout.dev" in names
    assert not {"outside.llm.dev", "smt.tune", "generate.dev.usmt"} & names


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["outside.a.command=no-such-program -x"], "'no-such-program', which is no executable"),
        (["outside.a.command=cat | tr a b"], r"has a \|, but no shell"),
        (["outside.a.command=cat 'a"], "Check its quotes"),
        (["outside.a.command=[]"], "names no program"),
        (["outside.a.comand=cat"], "Did you mean outside.a.command"),
        (["outside.a.outputs.dev={runs}/llm.dev"], "a has no translations of test"),
        (["outside.a.command=cat", "outside.a.outputs.news=x"], "no use for outside.a.outputs"),
        (["outside.a.command=cat", "outside.a.outputs.dev=nowhere"], "nowhere: cannot be read"),
        (["outside.a.command=cat", "outside.a.model=x"], "or else its model folder"),
        (["outside.SMT.command=cat"], "name of another system"),
        (["outside.a.command=cat", "pretrained.A.hub=a/b"], "name of another system"),
        (["outside.a.model={runs}/data"], "is not a model folder"),
        (["outside.a.model={runs}/first", "outside.a.system=b"], "Choose one of: smt, nmt"),
        (["outside.a.model={runs}/first", "source=pt", "target=es"], "translates es into pt"),
        (["outside.a.model={runs}/work/model"], "needs the translations of an outside system"),
        (["pretrained.a.path=google-t5/t5-small"], "give a name as pretrained.a.hub"),
        (["pretrained.a.path={runs}/data"], "neither a Hugging Face"),
        (["pretrained.a.beams=2"], "either hub"),
        (["pretrained.a.path={runs}/marian/best.npz", "pretrained.a.fine_tune=true"], "only to"),
        (["nmt.left_to_right=0", "nmt.right_to_left=0", "rerank.features=L2R"], "Add features"),
    ],
)
def test_mistakes_stop_a_run_before_it_starts(runs, settings, message):
    with pytest.raises(InputError, match=message):
        dry_run(runs / "tiny.yaml", runs / "work", [s.format(runs=runs) for s in settings])


@pytest.mark.parametrize(
    ("value", "on"), [("true", True), ("yes", True), ("{}", True), ("off", False), ("", False)]
)
def test_fine_tuning_is_a_switch_or_a_group(value, on):
    settings = ["pretrained.a.hub=a/b", f"pretrained.a.fine_tune={value}", "nmt={}"]
    recipe = load_recipe("wmt19-small", settings)
    assert bool(recipe.pretrained["a"].fine_tune) == on and recipe.nmt.left_to_right == 1


def test_saved_outputs_of_another_text_are_refused(runs, run_inline, tmp_path):
    settings = {"outside.a.command": "cat", "outside.a.outputs.dev": runs / "data/mono.pt"}
    with pytest.raises(InputError, match=r"mono.pt: there are 40 translations by a, and 12"):
        run_inline(runs / "tiny.yaml", tmp_path, SMALL | settings)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys; sys.exit('no such' + ' pair')", "(?s)exit code 1.*no such pair"),
        ("print('one')", "gave 1 results for 2 inputs"),
        ("import os; os.write(1, b'a\\ncaf\\xe9\\n')", "output of mine, line 2: it is not UTF-8"),
    ],
)
def test_a_failing_command_is_explained(tmp_path, code, message):
    (tmp_path / "source").write_text("a\nb\n")
    with pytest.raises((ProgramError, InputError), match=message):
        run_command("mine", python(code), tmp_path / "source", tmp_path / "out")


def test_a_command_sees_no_false_line_ends_and_no_shell(tmp_path):
    (tmp_path / "source").write_bytes("a\rb\u2028c\n\n".encode())
    code = "import sys\nfor line in sys.stdin.read().splitlines(): print(line, sys.argv[1])"
    run_command("mine", [*python(code), "$HOME;*"], tmp_path / "source", tmp_path / "out")
    assert lines(tmp_path / "out") == ["a b c $HOME;*", " $HOME;*"]


@given(st.lists(st.text("ab '\"|;<\\é")))
def test_a_quoted_command_is_split_into_its_arguments(arguments):
    assert split_command(shlex.join(["p", *arguments])) == ("p", *arguments)
