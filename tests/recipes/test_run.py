"""A whole run on toy text, and the commands that use what it made."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import sacrebleu

import nmtsmt
from nmtsmt.recipes.run import dry_run

SYSTEMS = ["smt", "nmt", "l2r1", "l2r2", "r2l1", "combined"]


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture
def model(finished, tmp_path):
    return shutil.copytree(finished / "work/model", tmp_path / "model")


def test_results_are_sacrebleus_scores_of_the_outputs(finished):
    systems = json.loads((finished / "work/results.json").read_text())["systems"]
    assert list(systems) == SYSTEMS
    for name, sets in systems.items():
        assert list(sets) == ["dev", "test"]
        output = lines(finished / f"work/outputs/{name}.test.txt")
        references = [lines(finished / "data/test.pt")]
        assert output[1] == ""
        assert sets["test"] == {
            "bleu": sacrebleu.corpus_bleu(output, references).score,
            "chrf": sacrebleu.corpus_chrf(output, references).score,
        }
    assert systems["smt"]["test"]["bleu"] > 90
    # Four of the five generators write nonsense, and in the checks can outvote the fifth on a line.
    assert systems["combined"]["dev"]["bleu"] > 95
    best = json.loads((finished / "work/results.json").read_text())["best"]
    assert systems[best]["dev"]["bleu"] == max(s["dev"]["bleu"] for s in systems.values())


def test_a_second_run_touches_nothing(finished, cli):
    def stamps():
        parts = ("model/**/*", "outputs/*", "logs/*", "results.json", "report.html", "plots/*")
        return {p: p.stat().st_mtime_ns for part in parts for p in (finished / "work").glob(part)}

    before = stamps()
    result = cli("run", finished / "tiny.yaml", "--work", finished / "work")
    assert result.returncode == 0
    assert "BLEU / chrF" in result.stdout
    assert "reference  O " in result.stdout
    assert stamps() == before


def test_a_change_reruns_only_what_depends_on_it(finished):
    steps = dry_run(finished / "tiny.yaml", finished / "work", ["rerank.lex.floor=1e-5"])
    assert {step.name for step, cached in steps if not cached} == {
        *(f"{step}.{name}" for step in ("list", "evaluate") for name in ("dev", "test")),
        *("select.dev.combined", "select.test.combined"),
        *("score.dev.LEX", "score.test.LEX", "fit.combined", "rerank.analyse", "model"),
    }


def test_the_papers_recipe_has_six_neural_generators_and_its_scorers(tmp_path, data):
    names = [step.name for step, _ in dry_run("wmt19", tmp_path / "w", {"data.dir": data})]

    def under(prefix):
        return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}

    assert under("generate.dev.") == {"smt", "nmt", "l2r1", "l2r2", "l2r3", "l2r4", "r2l1"}
    assert under("score.dev.") == {"L2R1", "L2R2", "L2R3", "L2R4", "R2L1", "LEX", "LM", "LEN"}
    assert "nmt.reverse" in names


def test_a_copied_model_reproduces_every_output(finished, model):
    translator = nmtsmt.Translator(model)
    assert translator.systems == SYSTEMS
    for name in SYSTEMS:
        output = list(translator.translate(lines(finished / "data/test.es"), name))
        assert output == lines(finished / f"work/outputs/{name}.test.txt")
    place = str(finished).encode()
    assert not any(place in path.read_bytes() for path in model.rglob("*") if path.is_file())


@pytest.mark.parametrize("system", ["smt", "combined"])
def test_translate_lists_different_translations_with_its_own_first(finished, model, call, system):
    source = (finished / "data/test.es").read_bytes()
    result = call("translate", "--model", model, "--system", system, "--nbest", 3, stdin=source)
    (model.parent / "list").write_text(result.stdout)
    nbest = nmtsmt.read_nbest(model.parent / "list")
    assert [texts[0] for texts in nbest.lists()] == lines(
        finished / f"work/outputs/{system}.test.txt"
    )
    assert nbest.sizes.max() == 3 and all(len({*texts}) == len(texts) for texts in nbest.lists())
    assert all(np.diff(nbest.totals[nbest.rows(0)]) <= 0)


def test_the_published_list_and_weights_give_the_output(finished, call):
    work = finished / "work"
    files = ["--nbest", work / "nbest/test.nbest.gz", "--weights", work / "model/weights.txt"]
    assert call("rerank", *files).stdout == (work / "outputs/combined.test.txt").read_text()


def test_translate_gives_one_line_for_each(model, cli):
    text = "\ufeffEl gato rojo.\r\n\n \nun\u2028gato | a ||| <s> R&D 東京\n" + "gato " * 2000
    result = cli("translate", "--model", model, "--system", "combined", stdin=text)
    output = result.stdout.split("\n")
    assert (result.returncode, len(output), output[1:3]) == (0, 6, ["", " "])
    assert all(output[i] for i in (0, 3, 4))
    assert "Line 5" not in result.stderr and len(output[4].split()) > 200


def test_translate_keeps_reserved_characters(model):
    [output] = nmtsmt.Translator(model).translate(["R&D [x] &amp; a|b <s>"], "smt")
    assert sorted(output.split()) == sorted(["R&D", "[x]", "&amp;", "a|b", "<s>"])


def test_translate_prints_nothing_for_bad_or_empty_input(model, cli):
    result = cli("translate", "--model", model, stdin=b"gato\n" * 600 + b"caf\xe9\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert "standard input, line 601: the file is not UTF-8" in result.stderr
    result = cli("translate", "--model", model)
    assert (result.returncode, result.stdout) == (0, "")


def test_an_unknown_system_lists_the_known(model):
    with pytest.raises(nmtsmt.InputError, match="Choose one of: smt, nmt"):
        nmtsmt.Translator(model).translate([], "moses")


def test_a_model_cannot_point_outside_its_folder(model, finished):
    manifest = (model / "system.json").read_text()
    (model / "system.json").write_text(manifest.replace('"nmt/l2r1"', '"../l2r1"'))
    with pytest.raises(nmtsmt.InputError, match="leaves the model folder"):
        nmtsmt.Translator(model)
    (model / "system.json").write_text(manifest)
    shutil.rmtree(model / "lex")
    (model / "lex").symlink_to(finished / "work/model/lex")
    with pytest.raises(nmtsmt.InputError, match="leaves the model folder"):
        nmtsmt.Translator(model)


def test_score_gives_a_runs_own_values(finished, model):
    stored = nmtsmt.read_nbest(finished / "work/nbest/test.nbest.gz")
    text = nmtsmt.TextPair.load(model / "text")
    sources = list(text.source.encode(lines(finished / "data/test.es")))
    bare = replace(stored.with_only(()), texts=lines(finished / "work/nbest/test.words.gz"))
    scored = nmtsmt.Scorer.load(model, tokenized=True).score(bare, sources)
    for name in ("L2R1", "L2R2", "R2L1", "LEX", "LM", "LEN", "SMT"):
        np.testing.assert_allclose(scored.feature(name), stored.feature(name), atol=1e-3)


def test_the_commands_chain_from_generating_to_reranking(finished, model, cli, tmp_path):
    source, reference = finished / "data/dev.es", finished / "data/dev.pt"

    def save(name, *arguments, stdin=""):
        result = cli(*arguments, stdin=stdin)
        assert result.returncode == 0, result.stderr
        (tmp_path / name).write_text(result.stdout)

    l2r = model / "nmt/l2r1"
    save("nmt", "nmt", "generate", "--model", l2r, "--nbest", 3, stdin=source.read_text())
    nmtsmt.write_nbest(
        tmp_path / "human", [nmtsmt.NBest.from_lists([[t] for t in lines(reference)])]
    )
    save("merged", "merge", "--nbest", "nmt", "human")
    models = ["--l2r", l2r, "--r2l", model / "nmt/r2l1", "--lex", model / "lex"]
    models += ["--lm", model / "smt/lm0.bin"]
    save("scored", "score", "--nbest", "merged", "--source", source, *models)
    scored = nmtsmt.read_nbest(tmp_path / "scored")
    added = {"L2R1": 1, "R2L1": 1, "LEX": 4, "LM": 1, "LEN": 2}
    assert added.items() <= scored.features.items()
    assert np.isfinite(scored.matrix(added)).all()
    assert scored.texts == nmtsmt.read_nbest(tmp_path / "merged").texts
    scored = ["--nbest", "scored", "--source", source]
    save("log", "tune", *scored, "--ref", reference, "--out", "weights")
    save("output", "rerank", *scored, "--weights", "weights")
    assert lines(tmp_path / "output") == lines(reference)


def test_score_refuses_a_list_for_another_text(model, cli, tmp_path):
    (tmp_path / "list").write_text("0 ||| o gato ||| F0= -1 ||| -1\n")
    (tmp_path / "source").write_text("el gato\nel perro\n")
    result = cli("score", "--nbest", "list", "--source", "source", "--lex", model / "lex")
    assert (result.returncode, result.stdout) == (2, "")
    assert "id 1" in result.stderr


def test_score_refuses_a_model_of_the_other_direction(model):
    with pytest.raises(nmtsmt.InputError, match="Give it with --r2l"):
        nmtsmt.Scorer.load(l2r=[model / "nmt/r2l1"])


def test_one_string_is_not_taken_for_a_list(model):
    neural = nmtsmt.NmtModel.load(model / "nmt/l2r1")
    for call in [
        lambda: nmtsmt.Translator(model).translate("el gato"),
        lambda: nmtsmt.TextPair.load(model / "text").source.encode("el gato"),
        lambda: nmtsmt.Decoder.load(model / "smt/moses.ini").decode("el gato"),
        lambda: nmtsmt.beam_search([neural], "el gato", 2),
        lambda: nmtsmt.NBest.from_lists(["o gato"]),
        lambda: nmtsmt.Scorer.load(l2r=model / "nmt/l2r1"),
        lambda: nmtsmt.train_lm("text", "lm.arpa"),
    ]:
        with pytest.raises(TypeError, match="not one string"):
            call()
