"""Every command takes n-best lists and plain outputs alike; ``combine`` takes features too."""

import json
import shutil
from pathlib import Path

import pytest

from nmtsmt import Combiner, read_nbest, read_weights, train_lm

from .test_learned_selector import bleu, corpus

PLUGIN = """
from pathlib import Path
from nmtsmt import PairFeature

class Known(PairFeature):
    def __init__(self, words: Path, scale: float = 1):
        self.words, self.scale = set(words.read_text().split()), scale

    def score(self, sources, hypotheses):
        assert all(text.endswith(" .") for texts in hypotheses for text in texts)
        return [self.scale * len(self.words & set(t.split())) for ts in hypotheses for t in ts]
"""
FIT = "combine fit --source src --ref ref --lang es-pt --no-report --threads 1 --out model"
APPLY = "combine apply --source src --model model --threads 1"
MIXED = "--nbest x.nbest --systems a.txt b.txt"


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def lines(name):
    return Path(name).read_text().splitlines()


@pytest.fixture
def run(call, tmp_path, monkeypatch):
    """Runs a command beside a list with the feature QE, two outputs, and 150 references."""
    monkeypatch.chdir(tmp_path)
    nbest, sources, references = corpus(0, {"x": (8, 8), "a": (1, 1), "b": (1, 1)}, 150)
    for name in "ab":
        write(f"{name}.txt", (f"{nbest.texts[row]}." for row in nbest.rows_of(name)))
    errors = nbest.feature("QE")[:, 0]
    write(
        "x.nbest",
        (
            f"{nbest.row_segments[row]} ||| {nbest.texts[row]}. ||| QE= {quality} ||| -1"
            for row in nbest.rows_of("x")
            for quality in [errors[row] if errors[row] >= 0 else 3]
        ),
    )
    write("src", sources)
    write("ref", (f"{line}." for line in references))

    def run(command, status=0):
        result = call(*command.split())
        assert result.returncode == status, result.stderr
        assert not (status and result.stdout)
        return result.stderr if status else result.stdout.splitlines()

    return run


def test_outputs_join_a_list_without_scores_of_their_own(run):
    write("merged", merged := run(f"merge {MIXED}"))
    assert merged[9] == f"0 ||| {lines('b.txt')[0]} ||| origin:b= 1 ||| 0"
    assert read_nbest("merged").origin_names == ("x", "a", "b")
    run(f"tune {MIXED} --ref ref --optimizer pro --out w")
    assert {"x.QE", "origin:a", "origin:b"} <= set(read_weights("w"))
    chosen = run(f"rerank {MIXED} --weights w")
    assert bleu(chosen, lines("ref")) > bleu(lines("a.txt"), lines("ref")) + 15
    assert run("rerank --nbest merged --weights w") == chosen
    shards = [run(f"rerank {MIXED} --weights w --shard {n}/7") for n in range(1, 8)]
    assert [line for shard in shards for line in shard] == chosen
    assert run(f"mbr {MIXED}") == run("mbr --nbest merged")


def test_tuning_weighs_the_origins_of_outputs_beside_added_features(run):
    run("tune --systems a.txt best=ref --ref ref --optimizer pro --out w")
    assert run("rerank --systems best=ref a.txt --weights w") == lines("ref")
    write("merged", run("merge --systems a.txt b.txt"))
    write("scored", run("score --nbest merged --source src"))
    run("tune --nbest scored --ref ref --optimizer pro --out w")
    assert {"LEN", "origin:a", "origin:b"} <= set(read_weights("w"))


def test_json_lines_keep_their_ids_and_scores(run):
    for name, scores in {"p": [1, 0], "q": [0, 1]}.items():
        records = [
            {"id": i, "text": name, "scores": {"qe": s}} for i, s in zip("uv", scores, strict=True)
        ]
        write(f"{name}.jsonl", map(json.dumps, records))
    write("w", ["qe= 1"])
    chosen = map(json.loads, run("rerank --systems p.jsonl q.jsonl --weights w"))
    assert list(chosen) == [{"id": "u", "text": "p"}, {"id": "v", "text": "q"}]


def test_ablate_takes_both(run):
    sets = (f"{MIXED} --ref ref".replace("--", f"--{name}-") for name in ("dev", "test"))
    options = "--lang es-pt --seeds 1 --optimizer pro --threads 1 --json"
    assert json.loads("".join(run(f"ablate {' '.join(sets)} {options}")))["generators"] == [*"xab"]
    plain = "--dev-systems a.txt b.txt --test-systems a.txt b.txt --dev-ref ref --test-ref ref"
    assert json.loads("".join(run(f"ablate {plain} {options}")))["generators"] == [*"ab"]


@pytest.mark.parametrize("command", ["merge", "mbr", "tune --ref ref --out w", FIT])
def test_a_list_and_outputs_of_unequal_length_stop(run, command):
    write("x.nbest", lines("x.nbest")[:-8])
    message = run(f"{command} {MIXED}", status=2)
    assert "id 149 has no candidates: there are 149 segments in x.nbest and 150 lines" in message


def test_names_must_differ_and_something_must_be_given(run):
    assert "are called 'x'" in run("merge --nbest x.nbest --systems x=a.txt", status=2)
    assert "--nbest, --systems or both" in run("merge", status=2)


def test_combine_reads_the_lists_features_and_a_table(run):
    write("human", ["x\ta", *["1\t2"] * 150])
    run(f"{FIT.replace('--no-report', '--fuse')} {MIXED} --scores human")
    assert Combiner.load("model").model.score_scales.keys() == {"human", "x.QE", "x.total"}
    records = list(map(json.loads, run(f"{APPLY} {MIXED} --scores human --explain")))
    assert (
        bleu([r["text"] for r in records], lines("ref")) > bleu(lines("a.txt"), lines("ref")) + 25
    )
    assert {piece["system"] for r in records for piece in r["pieces"]} == {"x", "a", "b"}
    outputs = f"{APPLY} --systems a.txt b.txt --scores human"
    assert run(f"{outputs} --nbest y=x.nbest") == run(outputs)
    assert "knows none of the systems: y" in run(f"{APPLY} --nbest y=x.nbest", status=2)


def test_combine_takes_a_lone_list_under_any_name(run):
    run(f"{FIT} --nbest dev=x.nbest")
    first_rows = [texts[0] for texts in read_nbest("x.nbest").lists()]
    chosen = run(f"{APPLY} --nbest test=x.nbest")
    assert bleu(chosen, lines("ref")) > bleu(first_rows, lines("ref")) + 15


def test_a_combiner_keeps_its_features_and_their_files(run):
    train_lm(["ref"], "lm.arpa", order=2)
    run(f"{FIT} --systems a.txt b.txt --feature LM,model=lm.arpa MBR")
    Path("lm.arpa").unlink()
    chosen = run(f"{APPLY} --systems a.txt b.txt")
    assert bleu(chosen, lines("ref")) > bleu(lines("a.txt"), lines("ref")) + 5
    Combiner.load("model").save("copy")
    shutil.rmtree("model")
    outputs = {name: lines(f"{name}.txt") for name in "ab"}
    assert Combiner.load("copy").apply(outputs, lines("src")) == chosen
    run(f"{FIT.replace('model', 'copy')} --systems a.txt b.txt")
    assert not Path("copy/features").exists()


def test_a_plugin_gets_words_and_is_trusted_only_on_the_path(run, cli, monkeypatch, tmp_path):
    Path("known.py").write_text(PLUGIN)
    outputs = "--systems a.txt b.txt"
    fitted = cli(*f"{FIT} {outputs} --feature known:Known,words=a.txt,scale=2".split())
    assert fitted.returncode == 0, fitted.stderr
    Path("installed").mkdir()
    Path("known.py").rename("installed/known.py")
    assert "If you trust it" in run(f"{APPLY} {outputs}", status=2)
    monkeypatch.syspath_prepend(tmp_path / "installed")
    assert len(run(f"{APPLY} {outputs}")) == 150

    model = Path("model/combiner.json")
    text = model.read_text()
    model.write_text(text.replace("plugins/1/words/a.txt", "../a.txt"))
    assert "leaves the model folder" in run(f"{APPLY} {outputs}", status=2)
    model.write_text(text.replace("plugins/1/words/a.txt", "link"))
    Path("model/link").symlink_to(tmp_path / "a.txt")
    assert "leaves the model folder" in run(f"{APPLY} {outputs}", status=2)


def test_a_features_file_replaces_nothing_foreign(run):
    train_lm(["ref"], "lm.arpa", order=2)
    (mine := Path("model/features/1/model/lm.arpa")).parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "in the way" in run(f"{FIT} --systems a.txt b.txt --feature LM,model=lm.arpa", status=2)
    assert mine.read_text() == "mine"
