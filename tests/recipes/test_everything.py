"""examples/everything.yaml, with smaller models: every kind of part in one run."""

import json
import shutil
from pathlib import Path

import pytest

import nmtsmt

for package in ("django", "faiss", "transformers"):
    pytest.importorskip(package, reason='needs pip install ".[demo,wmt23]"')

GENERATORS = ["smt", "nmt", "r2l1", "knn", "copy"]
SELECTORS = ["kbmira", "mbr", "quality", "learned", "fused", "drnmt", "two-stage"]
LISTS = ["smt", "nmt", "nmt.top-p", "r2l1", "r2l1.top-p", "knn", "knn.top-p", "copy", "splice"]
SMALLER = [
    "smt={nbest: 4, tuning.iterations: 1, training: {buffer_mib: 64, alignment.model: fast_align}}",
    "nmt.model={width: 32, feed_forward: 32, heads: 2, encoder_layers: 1}",
    "nmt.training.max_updates=60",
    *("nmt.beams=2", "candidates.samples=2", "backtranslation.lines=20", "drnmt.epochs=1"),
    "knn={neighbours: 8, temperatures: 10, weights: 0.5}",
    "rerank={held_out: 40, splices: 2}",
]


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture(scope="module")
def work(tmp_path_factory, run_inline, encoder):
    from nmtsmt.recipes.demo_corpus import catalogue_versions, write_demo_corpus

    folder = tmp_path_factory.mktemp("everything")
    write_demo_corpus(folder, catalogue_versions())
    for file in (*folder.glob("dev.*"), *folder.glob("test.*")):
        file.write_text("".join(f"{line}\n" for line in lines(file)[:60]))
    recipe = Path(__file__).parents[2] / "examples/everything.yaml"
    settings = [*SMALLER, f"drnmt.encoder={encoder}", f"data.dir={folder}"]
    run_inline(recipe, folder / "work", settings)
    return folder / "work"


def test_each_selector_is_a_system_and_combined_is_the_best_on_dev(work):
    results = json.loads((work / "results.json").read_text())
    systems = results["systems"]
    assert list(systems) == [*GENERATORS, *SELECTORS, "combined"]
    assert systems["combined"] == systems[results["combined"]]
    assert systems["combined"]["dev"]["bleu"] == max(s["dev"]["bleu"] for s in systems.values())
    assert systems["kbmira"]["dev"]["bleu"] >= systems["smt"]["dev"]["bleu"] > 20
    assert systems["learned"]["test"]["bleu"] > systems["copy"]["test"]["bleu"] + 10
    nbest = nmtsmt.read_nbest(work / "nbest/test.nbest.gz")
    assert set(nbest.origin_names) <= set(LISTS) and {"MBR", "DRNMT", "SMT"} < set(nbest.features)


def test_translate_reproduces_every_system(work, tmp_path):
    translator = nmtsmt.Translator(shutil.copytree(work / "model", tmp_path / "model"), threads=1)
    sources = lines(work / "sets/source.test.txt")
    for name in (*GENERATORS, *SELECTORS):
        needed = {"copy": ["cat"]} if name not in ("smt", "nmt", "r2l1", "knn", "drnmt") else None
        output = list(translator.translate(sources, name, commands=needed))
        assert output == lines(work / f"outputs/{name}.test.txt"), name


def test_a_line_s_translation_does_not_depend_on_its_place(work):
    translator, sources = (
        nmtsmt.Translator(work / "model", threads=1),
        lines(work / "sets/source.test.txt"),
    )
    for name in ("mbr", "fused"):
        output = translator.translate(sources[19::-1], name, outputs={"copy": sources[19::-1]})
        assert list(output) == lines(work / f"outputs/{name}.test.txt")[19::-1]


def test_the_ablation_and_the_report_cover_them_all(work):
    found = nmtsmt.ablate_run(work, seeds=1, threads=1)
    assert {f"-{name}" for name in (*LISTS, "MBR", "DRNMT", "LEX")} < set(found.ablations)
    assert list(found.selectors) == SELECTORS and "two-stage" in found.format("text")
    html = (work / "report.html").read_text()
    assert [
        name for name in (*found.ablations, *GENERATORS, *SELECTORS) if f">{name}<" not in html
    ] == []
