import json
import re
import shutil

import pytest

import nmtsmt
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.output import write_lines
from nmtsmt.features.repeats import RepeatFeature
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.run import dry_run
from nmtsmt.selection.drnmt.model import Drnmt
from nmtsmt.selection.mbr.stored import load_mbr

for package in ("faiss", "fasttext", "sentencepiece"):
    pytest.importorskip(package, reason='needs pip install ".[wmt23]"')

TINY = """
base: wmt23-small
data: {dir: data}
text: {pieces: 60}
nmt:
  engine: torch
  variants: [{dropout: 0}, {dropout: 0.1, encoder_layers: 2}]
  model: {width: 32, feed_forward: 32, heads: 2, encoder_layers: 1, decoder_layers: 1}
  training: {max_updates: 40, warmup: 5, learning_rate: 0.01, batch_tokens: 400, accumulate: 1,
             validate_every: 5}
candidates: {beam: 3, samples: 2}
drnmt: {epochs: 2}
rerank: {held_out: 30, shards: 2}
"""
SYSTEMS = ["nmt", "m1", "m2", "knn", "drnmt", "mbr", "two-stage", "kbmira", "combined"]


@pytest.fixture(scope="module")
def run(run_inline, encoder):
    def run(folder, *settings):
        overrides = [f"drnmt.encoder={encoder}", *settings]
        return run_inline(folder / "tiny.yaml", folder / "work", overrides)

    return run


@pytest.fixture(scope="module")
def finished(tmp_path_factory, toy_pairs, run):
    folder = tmp_path_factory.mktemp("wmt23")
    sets = {"train": toy_pairs[:300], "dev": toy_pairs[300:312], "test": toy_pairs[312:324]}
    for name, pairs in sets.items():
        sides = zip(pairs[0], ("", ""), *pairs[1:], strict=True)
        for language, lines in zip(("ja", "en"), sides, strict=True):
            write_lines(folder / "data" / f"{name}.{language}", lines)
    (folder / "tiny.yaml").write_text(TINY)
    run(folder)
    return folder


def test_the_device_reaches_every_model_of_every_system(finished, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.runtime._usable_gpus", lambda: pytest.fail("it was lost"))
    translator = nmtsmt.Translator(finished / "work/model", threads=1, device="cpu")
    for system in SYSTEMS:
        assert len(list(translator.translate(["白い猫は黒い犬を見る。"], system))) == 1


def test_a_run_gives_every_system_and_analysis(finished):
    text = (finished / "work/results.json").read_text()
    results = json.loads(text)
    systems, analysis = results["systems"], results["analysis"]
    assert list(systems) == SYSTEMS and str(finished.parent) not in text
    assert systems["nmt"]["test"]["bleu"] > 10
    assert systems["combined"] == systems[analysis["combined"]]
    assert systems["combined"]["dev"]["bleu"] == max(s["dev"]["bleu"] for s in systems.values())
    assert analysis["oracle"]["test"]["chrf"] >= systems["two-stage"]["test"]["chrf"]
    assert sum(analysis["shares"]["test"].values()) == pytest.approx(1)
    pool = read_nbest(finished / "work/nbest/whole/test.nbest.gz")
    assert set(analysis["shares"]["test"]) == set(pool.origin_names)
    assert len(pool.origin_names) == 8 and (pool.sizes.max(), pool.sizes[1]) == (20, 8)
    assert results["drnmt"]["lists"] <= results["filters"][-1]["removed"] == 30


def test_a_loop_is_counted_for_kbmira(finished):
    feature = RepeatFeature()
    once, thrice, more = feature.score([""], [["cat " * times for times in (1, 3, 4)]])
    assert once == 0 < thrice < more
    assert feature.name in nmtsmt.read_weights(finished / "work/model/weights.txt")


def test_the_report_compares_with_a_generator_and_has_the_analyses(finished):
    html = (finished / "work/report.html").read_text()
    assert re.search("against (nmt|m1|m2|knn) ", html)
    for title in ("Choosing among the candidates", "DrNMT, then the oracle", "Training pairs"):
        assert title in html


def test_a_moved_model_folder_repeats_every_output(finished, tmp_path):
    translator = nmtsmt.Translator(
        shutil.copytree(finished / "work/model", tmp_path / "m"), threads=1
    )
    lines = list(read_lines(finished / "data/test.ja"))
    assert translator.systems == SYSTEMS and translator.best == "combined"
    for name in SYSTEMS:
        expected = list(read_lines(finished / f"work/outputs/{name}.test.txt"))
        assert list(translator.translate(lines, name)) == expected and expected[1] == ""


def test_a_single_model_reads_and_writes_raw_text(finished, call):
    model, source = finished / "work/model/nmt/m1", finished / "data/test.ja"
    result = call("nmt", "generate", "--model", model, "--beam", 3, stdin=source.read_bytes())
    write_lines("list", result.stdout.splitlines())
    assert read_nbest("list").texts == list(read_lines(finished / "work/outputs/m1.test.txt"))

    scoring = ["score", "--nbest", "list", "--source", source, "--l2r", model]
    write_lines("scored", call(*scoring).stdout.splitlines())
    row = read_nbest("scored").block(0, 1)
    assert row.feature("L2R1") == pytest.approx(row.feature("F0"), abs=1e-3)
    refused = call(*scoring, "--lm", "words.arpa")
    assert refused.returncode == 2 and "reads pieces" in refused.stderr


def test_a_single_model_gets_a_new_datastore(finished, call):
    model = ["--model", finished / "work/model/nmt/m1"]
    source, target = (finished / f"data/test.{side}" for side in ("ja", "en"))
    call("knn", "build", *model, "--source", source, "--target", target, "--out", "store")
    vote = ["--store", "store", "--neighbours", 1, "--weight", 0.999, "--beam", 1]
    result = call("knn", "generate", *model, *vote, stdin=source.read_bytes())
    write_lines("list", result.stdout.splitlines())
    pairs = list(zip(read_lines(target), read_nbest("list").texts, strict=True))
    # The search's length limit may cut one short.
    assert all(wanted.startswith(text) for wanted, text in pairs)
    assert sum(wanted == text for wanted, text in pairs) >= 10


def test_the_ablation_starts_from_the_run_s_kbmira(finished):
    found = nmtsmt.ablate_run(finished / "work", seeds=1).ablations
    reached = json.loads((finished / "work/results.json").read_bytes())["systems"]["kbmira"]
    assert {"-DRNMT", "-MBR", "-knn.top-p"} < set(found)
    for name, scores in reached.items():
        assert found["all"][name]["bleu"] == pytest.approx(scores["bleu"])


def test_an_encoder_needs_its_tokeniser_and_stays_in_its_folder(finished, tmp_path):
    folder = shutil.copytree(finished / "work/model/drnmt", tmp_path / "drnmt")
    for file in [*folder.glob("encoder/tokenizer*"), folder / "drnmt.files.json"]:
        file.unlink()
    with pytest.raises(InputError, match="no tokeniser"):
        Drnmt.load(folder)
    (folder / "encoder/tokenizer.json").symlink_to(finished / "tiny.yaml")
    with pytest.raises(InputError, match="leaves the model folder"):
        Drnmt.load(folder)


def test_a_damaged_description_is_named(finished, tmp_path):
    content = json.loads((finished / "work/model/system.json").read_text())
    (tmp_path / "system.json").write_text(json.dumps(content | {"combined": "oracle"}))
    with pytest.raises(InputError, match="no system called oracle"):
        nmtsmt.Translator(tmp_path)


def test_a_stored_utility_cannot_leave_the_folder(tmp_path):
    for path in ("../other", "a/../../other", tmp_path.parent):
        with pytest.raises(InputError, match="leaves the model folder"):
            load_mbr([f"comet:{path}"], {}, "en", 1, "cpu")


def test_score_and_another_recipe_take_its_folder(finished, call, run_inline, tmp_path):
    work, source = finished / "work", finished / "data/test.ja"
    stored = read_nbest(work / "nbest/whole/test.nbest.gz")
    nmtsmt.write_nbest("bare", [stored.with_only(())])
    result = call("score", "--model", work / "model", "--nbest", "bare", "--source", source)
    write_lines("scored", result.stdout.splitlines())
    assert read_nbest("scored").matrix(stored.features) == pytest.approx(stored.values, abs=1e-3)

    settings = {"source": "ja", "target": "en", "data.dir": finished / "data", "report": False}
    settings |= {
        "outside.a.model": work / "model",
        "outside.b": {"model": work / "model", "system": "knn"},
    }
    run_inline("outside", tmp_path / "both", settings | {"selectors": "mbr"})
    for ours, theirs in {"a": "combined", "b": "knn"}.items():
        output = (tmp_path / f"both/outputs/{ours}.test.txt").read_text()
        assert output == (work / f"outputs/{theirs}.test.txt").read_text()


def test_smt_and_back_translation_join_it(finished, run, tmp_path):
    shutil.copy(finished / "tiny.yaml", tmp_path)
    shutil.copytree(finished / "data", tmp_path / "data")
    shutil.copy(tmp_path / "data/train.en", tmp_path / "data/mono.en")
    smt = "smt={enabled: true, nbest: 3, tuning.iterations: 1, training.buffer_mib: 16}"
    results = run(
        tmp_path,
        *(smt, "smt.training.alignment.model=fast_align", "nmt.variants=[{}]", "knn.enabled=no"),
        *("selectors=[]", "rerank.features=L2R,LM,SMT", "backtranslation={lines: 20, beam: 1}"),
        "report=false",
    )
    assert list(results["systems"]) == ["smt", "nmt", "kbmira", "combined"]
    scores = {name: sets["dev"]["bleu"] for name, sets in results["systems"].items()}
    assert scores["kbmira"] >= scores["smt"] > 30 and "nmt.reverse" in results["steps"]
    output = nmtsmt.Translator(tmp_path / "work/model").translate(
        read_lines(tmp_path / "data/test.ja"), "kbmira"
    )
    assert list(output) == list(read_lines(tmp_path / "work/outputs/kbmira.test.txt"))


def test_an_outside_system_may_be_called_knn(finished, run, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    results = run(folder, "knn.enabled=false", "outside.knn.command=cat", "report=false")
    assert results["analysis"]["vote"] is None and "knn" in results["analysis"]["shares"]["test"]


def test_the_other_direction_with_the_paper_s_choices(finished, run, encoder, tmp_path):
    pytest.importorskip("MeCab")
    for name in ("tiny.yaml", "data"):
        (tmp_path / name).symlink_to(finished / name)
    settings = ["source=en", "target=ja", "text.truecase=en", "data.tests=dev", "nmt.variants=[{}]"]
    settings += [
        f"data.files.datastore.{side}={finished}/data/test.{side}" for side in ("en", "ja")
    ]
    settings += ["drnmt.reading=together", "drnmt.epochs=0.1", "rerank={held_out: 0, kbmira: no}"]
    results = run(
        tmp_path,
        *settings,
        "knn.weights=0.9",
        "report=false",
        f"rerank.utility=chrf,embedding:{encoder}=2",
    )
    assert list(results["systems"]) == ["nmt", "knn", "drnmt", "mbr", "two-stage", "combined"]
    ablation = nmtsmt.ablate_run(tmp_path / "work", seeds=1)
    assert {"-DRNMT", "-MBR"} < set(ablation.ablations) and "two-stage" in ablation.selectors
    assert "ja-mecab" in results["signatures"]["bleu"] and results["drnmt"]["lists"] > 150
    stored = (tmp_path / "work/model/system.json").read_text()
    assert "embedding:./utility2=2" in stored and str(encoder) not in stored + str(results)
    assert results["drnmt"]["kept"]["weights"]["length_unit"] == "characters"
    stored = json.loads((tmp_path / "work/model/datastore/datastore.json").read_text())
    assert stored["entries"] < 500  # Far fewer than the training text has.


def test_the_paper_s_recipe_plans_eighteen_lists(finished, tmp_path):
    steps = {s.name: s for s, _ in dry_run("wmt23", tmp_path, [f"data.dir={finished / 'data'}"])}
    assert len(steps["merge.test"].inputs["lists"]) == 18
    assert steps["nmt.m7"].settings["model"].encoder_layers == 18
    assert steps["nmt.m6"].settings["training"].dropout == 0.3
    assert [steps[f"pieces.{side}"].settings["size"] for side in ("en", "ja")] == [16000, 32000]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("nmt.engine=marian", "marian has no ensembles that average"),
        ("nmt.model.tying=all", "own pieces"),
        ("knn.index.subvectors=48", "must divide"),
        ("nmt.variants=[{dropuot: 0}]", "no recipe key nmt.variants.0.dropuot"),
    ],
)
def test_what_cannot_work_is_refused_when_read(setting, message):
    with pytest.raises(InputError, match=message):
        load_recipe("wmt23-small", [setting])
