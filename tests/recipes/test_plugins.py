"""The examples' generator, feature and selector, which are neither packaged nor installed."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import nmtsmt
from nmtsmt.core.output import write_lines
from nmtsmt.recipes.run import dry_run

from .conftest import ADJECTIVES, NOUNS, VERBS, write_corpus

EXAMPLES = Path(__file__).parents[2] / "examples"
MODULES = ("dictionary_generator", "vocabulary_feature", "length_selector")
FEATURE = "vocabulary_feature:UnknownWords"
RECIPE = f"""
base: outside
data: {{dir: data}}
outside: {{junk: {{outputs: {{dev: junk.dev, test: junk.test}}}}}}
generators: [words]
selectors: [kbmira, "length_selector:ExpectedLength"]
rerank: {{features: [UNKNOWN], ablation_seeds: 1}}
plugins:
  words: {{use: "dictionary_generator:WordByWord", files: {{dictionary: es-pt.tsv}}}}
  UNKNOWN: {{use: "{FEATURE}", files: {{vocabulary: words.pt}}, settings: {{shortest: 2}}}}
"""


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Each of the two generators is right on every other line, and else invents a word."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for module in MODULES:
        shutil.copy(EXAMPLES / f"{module}.py", tmp_path)
        monkeypatch.delitem(sys.modules, module, raising=False)
    write_corpus(tmp_path / "data")
    words = NOUNS | ADJECTIVES | VERBS | {"El": "O", "un": "um"}
    write_lines("words.pt", words.values())
    write_lines("es-pt.tsv", map("\t".join, (words | {"perro": "xyzzy"}).items()))
    for name in ("dev", "test"):
        rows = lines(f"data/{name}.pt")
        write_lines(
            f"junk.{name}", (row if "cão" in row else row.replace("um", "plugh") for row in rows)
        )
    Path("recipe.yaml").write_text(RECIPE)
    return tmp_path


def test_they_take_part_in_a_recipe_and_in_its_model(folder, cli, monkeypatch):
    assert cli("run", "recipe.yaml", "--work", "work").returncode == 0
    systems = json.loads(Path("work/results.json").read_text())["systems"]
    assert list(systems) == ["junk", "words", "kbmira", "ExpectedLength", "combined"]
    assert max(systems[name]["test"]["bleu"] for name in ("junk", "words")) < 90
    assert lines("work/outputs/kbmira.test.txt") == lines("data/test.pt")
    stored = json.loads(Path("work/model/system.json").read_text())["selectors"][1]["settings"]
    assert stored["ratio"] == len("".join(lines("data/dev.pt"))) / len(
        "".join(lines("data/dev.es"))
    )

    shutil.copytree("work/model", "moved")
    for file in ("words.pt", "es-pt.tsv"):
        Path(file).unlink()
    with pytest.raises(nmtsmt.InputError, match="add its folder to PYTHONPATH"):
        list(nmtsmt.Translator("moved").translate(["gato"], "words"))
    monkeypatch.syspath_prepend(folder)
    for name in ("words", "kbmira", "ExpectedLength"):
        given = {} if name == "words" else {"junk": lines("junk.test")}
        output = nmtsmt.Translator("moved").translate(lines("data/test.es"), name, outputs=given)
        assert list(output) == lines(f"work/outputs/{name}.test.txt")


def test_editing_a_class_or_its_file_runs_its_steps_again(folder, run_inline):
    run_inline("recipe.yaml", "work", {"report": False})
    for file in ("vocabulary_feature.py", "words.pt"):
        original = Path(file).read_text()
        Path(file).write_text(f"{original}# More.\n")
        pending = {s.name for s, cached in dry_run("recipe.yaml", "work") if not cached}
        assert "score.dev.UNKNOWN" in pending and "generate.dev.words" not in pending
        Path(file).write_text(original)


NEEDY = """
import nmtsmt


class Needy(nmtsmt.PairFeature):
    def __init__(self, name, device, seed):
        self.name, self.seed = name, seed

    def score(self, sources, hypotheses):
        return [self.seed + len(text) for texts in hypotheses for text in texts]
"""


def test_a_class_may_require_its_name_device_and_seed(folder, run_inline):
    Path("needy_feature.py").write_text(NEEDY)
    settings = {"rerank.features": "UNKNOWN,needy_feature:Needy", "report": False}
    run_inline("recipe.yaml", "work", settings)
    assert "Needy" in nmtsmt.read_weights("work/model/weights.txt")
    scorer = nmtsmt.Scorer.load(features=["needy_feature:Needy"])
    scored = scorer.score(nmtsmt.NBest.from_lists([["abc"]]), ["x"])
    assert scored.feature("Needy").tolist() == [[4]]


def test_the_feature_serves_score_and_combine(folder, call):
    feature = ["--feature", f"{FEATURE},vocabulary=words.pt,shortest=2"]
    write_lines("list", ["0 ||| O plugh gato, Ana ||| F= 0 ||| 0", "0 ||| O gato ||| F= 0 ||| 0"])
    write_lines("source", ["El gato, Ana"])
    write_lines(
        "scored",
        call("score", "--nbest", "list", "--source", "source", *feature).stdout.splitlines(),
    )
    assert nmtsmt.read_nbest("scored").feature("UNKNOWN").tolist() == [[1], [0]]

    # Two systems spoil alternate lines alike, so only the feature can tell which is right.
    references = [line for line in lines("data/train.pt") if line]
    write_lines("ref", references)
    write_lines("src", filter(None, lines("data/train.es")))
    for side, name in enumerate("ab"):
        pairs = enumerate(references)
        write_lines(
            name, (r.replace(" um ", " zz ") if n * n // 3 % 2 == side else r for n, r in pairs)
        )
    given = ["--systems", "a", "b", "--source", "src"]
    fit = call("combine", "fit", *given, "--ref", "ref", "--lang", "es-pt", "--out", "c", *feature)
    assert fit.returncode == 0, fit.stderr
    Path("words.pt").unlink()
    assert call("combine", "apply", *given, "--model", "c").stdout.splitlines() == references


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("plugins.UNKNOWN.settings.shortest=few", "shortest: Input should be a valid integer"),
        ("plugins.UNKNOWN.settings.longest=9", "It takes: vocabulary, shortest"),
        ("plugins.UNKNOWN.settings.vocabulary=words.pt", "Give it under files"),
        ("plugins.UNKNOWN.files.vocabulary=absent", "absent: cannot be read"),
        ("plugins.words.use=length_selector:ExpectedLength", "Derive it from nmtsmt.Generator"),
        ("generators=absent:Class,words", "absent:Class cannot be imported"),
        ("rerank.features=UNKNOWN,UNKNOWN,LEN,vocabulary_feature:Path", "of another kind"),
        ("generators=words,words", "two parts of the recipe are called words"),
        ("generators=[]", "plugins.words.use has no effect"),
        ("selectors=kbmira,lerned", "Choose one of: kbmira, mert"),
        ("plugins.mbr.use=a:B", "name of a built-in part"),
    ],
)
def test_a_mistake_stops_the_run_before_it_starts(folder, setting, message):
    with pytest.raises(nmtsmt.InputError, match=message):
        dry_run("recipe.yaml", "work", [setting])
