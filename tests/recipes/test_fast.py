"""Shortlists, parts that are left out, and the engine auto, from a run to ``translate``."""

import json
import shutil
import subprocess
import sys

import pytest

import nmtsmt
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.weights import read_weights
from nmtsmt.features.neural import NeuralFeature
from nmtsmt.nmt import engine
from nmtsmt.recipes.ablation import ablate_run
from nmtsmt.selection.rerank import rerank
from tests.recipes.conftest import TINY, write_corpus

pytestmark = pytest.mark.xdist_group("fast")

FAST = {
    "nmt": {"left_to_right": 1, "right_to_left": 0, "engine": "auto"},
    "smt.tuning.iterations": 1,
    "backtranslation.lines": 0,
    "rerank": {"features": ["L2R", "LM"], "ablation_seeds": 0},
}


def run(run_inline, folder, **keys):
    (folder / "tiny.yaml").write_text(TINY)
    (folder / "fast.yaml").write_text(json.dumps({"base": "tiny.yaml", **FAST, **keys}))
    run_inline(folder / "fast.yaml", folder / "work", {})
    return folder / "work"


@pytest.fixture(scope="module")
def work(tmp_path_factory, run_inline):
    folder = tmp_path_factory.mktemp("fast")
    write_corpus(folder / "data")
    return run(run_inline, folder, **{"rerank.shortlist": 1, "checks": False, "report": False})


def texts(work, name):
    return list(read_lines(work / name))


def test_costly_features_score_only_the_shortlist_and_choose_as_the_run_did(work, monkeypatch):
    counts, score = [], NeuralFeature.score

    def counting(self, sources, hypotheses):
        counts.append(sum(map(len, hypotheses)))
        return score(self, sources, hypotheses)

    monkeypatch.setattr(NeuralFeature, "score", counting)
    found = nmtsmt.Translator(work / "model").translate(
        texts(work, "sets/source.test.txt"), "combined"
    )
    assert list(found) == texts(work, "outputs/combined.test.txt")
    short, whole = (
        sum(len(set(rows)) for rows in read_nbest(work / name / "test.nbest.gz").lists())
        for name in ("nbest", "nbest/whole")
    )
    assert counts == [short] and short < whole


def test_the_published_shortlist_and_weights_give_the_output(work):
    nbest, weights = read_nbest(work / "nbest/test.nbest.gz"), work / "model/weights.txt"
    chosen = rerank(nbest, read_weights(weights), checks=False)
    assert chosen == texts(work, "outputs/combined.test.txt")


def test_a_list_that_is_asked_for_is_not_cut_to_the_shortlist(work):
    sources = texts(work, "sets/source.test.txt")
    (nbest,) = nmtsmt.Translator(work / "model").nbest(sources, 50, "combined")
    whole = read_nbest(work / "nbest/whole/test.nbest.gz")
    assert list(map(set, nbest.lists())) == list(map(set, whole.lists()))
    assert nbest.firsts().texts == texts(work, "outputs/combined.test.txt")


def test_ablate_reads_the_whole_lists(work, monkeypatch):
    seen = {}

    def ablate_sets(sets, *_):
        seen.update(sets)
        raise StopIteration

    monkeypatch.setattr("nmtsmt.recipes.ablation.ablate_sets", ablate_sets)
    with pytest.raises(StopIteration):
        ablate_run(work)
    assert seen["test"].nbest.texts == read_nbest(work / "nbest/whole/test.nbest.gz").texts


def test_a_model_with_the_engine_auto_needs_no_ctranslate2(work, monkeypatch):
    monkeypatch.setattr(engine, "has_ctranslate2", lambda: False)
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    sources = texts(work, "sets/source.test.txt")
    found = list(nmtsmt.Translator(work / "model").translate(sources, "nmt"))
    assert list(map(bool, found)) == list(map(bool, sources))


def test_smt_translates_without_torch(work):
    code = (
        "import sys; from nmtsmt.cli.main import main\n"
        "try: main()\n"
        "finally: print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", code, "translate", "--system", "smt", "--model", "model"]
    source = "El gato rojo ve un perro viejo.\n"
    done = subprocess.run(command, cwd=work, input=source, capture_output=True, text=True)
    assert done.stdout == "O gato vermelho vê um cão velho.\nFalse\n", done.stderr


def test_parts_that_earn_nothing_are_left_out_of_the_model(tmp_path, run_inline):
    """SMT is right on all of the toy text, and the networks have learnt nothing."""
    data = write_corpus(tmp_path / "data")
    for language in ("es", "pt"):
        (data / f"dev.{language}").write_text((data / f"dev.{language}").read_text() * 84)
    keys = {"rerank.shortlist": 2, "rerank.tolerance": 0.1, "selectors": ["kbmira", "mbr"]}
    work = run(run_inline, tmp_path, **keys, **{"nmt.beams": [1], "smt.nbest": 2})
    trials = json.loads((work / "results.json").read_bytes())["trimming"]
    assert {t["name"] for t in trials if not t["kept"]} == {"nmt", "L2R1"}
    linear, mbr = json.loads((work / "model/system.json").read_bytes())["selectors"]
    assert linear["lists"] == ["smt", "splice"] and "L2R1" not in linear["features"]
    assert mbr["lists"] == ["smt", "nmt", "splice"]
    assert "What earns its time" in (work / "report.html").read_text()
    translator = nmtsmt.Translator(work / "model")
    for system in ("kbmira", "mbr"):
        found = translator.translate(texts(work, "sets/source.test.txt"), system)
        assert list(found) == texts(work, f"outputs/{system}.test.txt")


def test_knn_scores_the_shortlist_with_the_vote_that_dev_chose(work, run_inline):
    pytest.importorskip("faiss", reason='needs pip install ".[wmt23]"')
    keys = {"rerank.features": "KNN,LM", "knn.weights": [0.25], "knn.index.subvectors": 4}
    run_inline(work.parent / "fast.yaml", knn := shutil.copytree(work, work.parent / "knn"), keys)
    model = json.loads((knn / "model/system.json").read_bytes())
    assert [spec["name"] for spec in model["generators"]] == ["smt", "nmt"]
    assert model["features"][0]["settings"]["vote"]["weight"] == 0.25
    sources = texts(knn, "sets/source.test.txt")
    (found,) = nmtsmt.Translator(knn / "model").nbest(sources, 1, "combined")
    assert found.texts == texts(knn, "outputs/combined.test.txt")
    plain, voted = found.feature("KNN").T
    assert (voted > plain).tolist() == list(map(bool, sources))
