"""The drivers and the engine, on the real programs."""

import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import run_program
from nmtsmt.core.weights import read_weights
from nmtsmt.metrics import Bleu
from nmtsmt.moses_wrappers.decoder import run_decoder
from nmtsmt.moses_wrappers.installation import TRAIN_MODEL, Moses
from nmtsmt.moses_wrappers.kbmira import run_kbmira
from nmtsmt.moses_wrappers.lmplz import run_build_binary
from nmtsmt.moses_wrappers.workspace import safe_workspace
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import read_ini
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.moses_decoder import MosesDecoder
from nmtsmt.smt.moses_engine import MosesEngine
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import AlignmentSettings, TrainingSettings
from nmtsmt.smt.tune_settings import TuningSettings


def lines(path):
    return list(read_lines(path))


def test_moses_reads_our_files_as_they_are(moses, corpus, our_model, tmp_path):
    model = shutil.copytree(our_model.parent, tmp_path / "model")
    # Large tables have many gzip members. Here each line is one.
    for table in model.glob("*.gz"):
        table.write_bytes(b"".join(gzip.compress(f"{line}\n".encode()) for line in lines(table)))
    sources = lines(corpus / "test.es")
    theirs = run_decoder(moses, model / "moses.ini", sources, tmp_path)
    ours = Decoder.load(our_model).decode(sources)
    assert [text.strip() for text in theirs.texts] == ours.texts == lines(corpus / "test.en")
    assert theirs.matrix(ours.features) == pytest.approx(ours.values, abs=1e-3)


@pytest.mark.parametrize("search", [SearchSettings(), SearchSettings(cube_pruning=500)])
def test_both_decoders_give_the_same_lists(moses, corpus, our_model, search):
    sources = [*lines(corpus / "test.es")[:2], "", "el &#124; ve\u2028un"]
    theirs = MosesDecoder(moses, read_ini(our_model)).decode(sources, search, nbest=3, threads=2)
    ours = Decoder.load(our_model).decode(sources, search, nbest=3)
    assert theirs.lists()[2] == [""]
    assert [texts[0] for texts in theirs.lists()] == [texts[0] for texts in ours.lists()]
    assert list(theirs.features.items()) == list(ours.features.items())
    assert theirs.totals[:6] == pytest.approx(ours.totals[:6], abs=1e-2)


def test_text_that_no_table_entry_fits_is_copied(moses, our_model):
    decoder = MosesDecoder(moses, read_ini(our_model))
    assert decoder.decode(["zzz"]).texts == ["zzz"]
    assert decoder.decode([""]).texts == [""]
    assert len(decoder.decode([])) == 0


def test_we_decode_what_moses_trained(moses, all_programs, corpus, tmp_path):
    with safe_workspace(moses, tmp_path) as (safe, work):
        for language in ("es", "en"):
            shutil.copy(corpus / f"train.{language}", work)
        MosesEngine(moses).train_lm([work / "train.en"], work / "lm.arpa", 3, 1, 16)
        command = ["perl", safe.program(TRAIN_MODEL), "-root-dir", work, "-corpus", work / "train"]
        command += ["-f", "es", "-e", "en", "-lm", f"0:3:{work}/lm.arpa:8", "-cores", 1]
        command += ["-mgiza", "-mgiza-cpus", 1, "-external-bin-dir", safe.home / "training-tools"]
        command += ["-alignment", "grow-diag-final-and", "-reordering", "msd-bidirectional-fe"]
        run_program(command, cwd=work)
        sources = lines(corpus / "test.es")
        theirs = run_decoder(moses, work / "model/moses.ini", sources, tmp_path)
        ours = Decoder.load(work / "model/moses.ini").decode(sources)
    assert ours.texts == [text.strip() for text in theirs.texts] == lines(corpus / "test.en")
    assert ours.totals == pytest.approx(theirs.totals, abs=1e-3)


def test_mgiza_finds_the_links_and_skips_what_it_cannot_align(
    moses, all_programs, corpus, tmp_path, caplog
):
    odd = [("", "the"), ("el " * 101, "the " * 101), ("el", "the " * 30)]
    for index, language in enumerate(("es", "en")):
        text = [*(pair[index] for pair in odd), *lines(corpus / f"train.{language}")]
        write_lines(tmp_path / language, text)
    files = (tmp_path / "es", tmp_path / "en", tmp_path / "links")
    MosesEngine(moses).align(*files, AlignmentSettings(), 1, 4)
    links = lines(tmp_path / "links")
    assert links[:2] == ["", ""] and len(links) == 153
    assert np.mean([line == "0-0 2-1 1-2 3-3 4-4 5-5" for line in links[3:]]) > 0.9
    assert "line 2: a pair of more than 100 tokens" in caplog.text
    assert sorted(file.name for file in tmp_path.iterdir()) == ["en", "es", "links"]


def test_moses_tables_are_ours_whatever_the_folders_are_called(moses, corpus, our_model, tmp_path):
    home = tmp_path / "my $moses"
    shutil.copytree(moses.home / "scripts", home / "scripts", symlinks=True)
    (home / "bin").symlink_to(moses.home / "bin")
    files = [corpus / f"train.{name}" for name in ("es", "en", "links")]
    out = tmp_path / "a `model`"
    MosesEngine(Moses(home)).write_tables(*files, out, TrainingSettings(buffer_mib=16), 2)

    def scores(table):
        rows = (line.split(" ||| ") for line in read_lines(table))
        return {(*row[:2], i): float(v) for row in rows for i, v in enumerate(row[2].split())}

    assert len(list(out.iterdir())) == 4
    assert scores(out / "reordering-table.gz") == pytest.approx(
        scores(our_model.parent / "reordering-table.gz"), rel=1e-3
    )
    assert (
        scores(out / "phrase-table.gz").keys()
        == scores(our_model.parent / "phrase-table.gz").keys()
    )


def test_lmplz_warns_of_its_fallback(moses, corpus, tmp_path, caplog):
    MosesEngine(moses).train_lm([corpus / "train.en"], tmp_path / "lm.arpa", 3, 1, 16)
    good, bad = LanguageModel(tmp_path / "lm.arpa").score(["the old cat", "the cat old"])
    assert good > bad
    assert "too small or repetitive to estimate discounts for 1-grams" in caplog.text


def test_a_kenlm_binary_scores_as_its_arpa_file(moses, our_model, tmp_path):
    arpa = our_model.with_name("lm.arpa")
    run_build_binary(moses, arpa, tmp_path / "lm.blm")
    texts = [
        "the old cat sees a dog",
        "",
        "zzz <s> cat </s>",
        "the\u00a0cat",
        "the\vcat\f",
        "a\0 cat",
    ]
    binary, text = LanguageModel(tmp_path / "lm.blm"), LanguageModel(arpa)
    assert binary.score(texts) == pytest.approx(text.score(texts), abs=1e-4)


def test_kbmira_learns_which_feature_tells_the_good_row(moses, all_programs):
    references = [f"a b c d {i}" for i in range(20)]
    statistics = Bleu("none").statistics([["a b x", good] for good in references], [references])
    features = np.array([row for i in range(20) for row in ([1, -i - 1], [0, 0])], float)
    offsets, start = np.arange(0, 41, 2), np.array([0.01, 0])
    weights = run_kbmira(moses, offsets, features, statistics, start)
    assert (features[::2] @ weights < 0).all()
    hopeless = Bleu("none").statistics([["x", "y"]] * 20, [references])
    assert run_kbmira(moses, offsets, features, hopeless, start).tolist() == start.tolist()


def test_tuning_repairs_bad_weights(moses, all_programs, corpus, our_model, tmp_path):
    engine = MosesEngine(moses)
    ini = read_ini(our_model).with_weights({"LM0": [-0.5], "Distortion0": [-0.6]})
    engine.export(replace(ini, distortion_limit=3), tmp_path / "model")
    settings = TuningSettings(iterations=3, nbest=200)
    dev = corpus / "dev.es", corpus / "dev.en"
    engine.tune(tmp_path / "model/moses.ini", *dev, tmp_path, settings, 1, 1)
    scores = [it["bleu"] for it in json.loads((tmp_path / "tuning.json").read_text())["iterations"]]
    assert max(scores) > scores[0]
    assert "TranslationModel0" in read_weights(tmp_path / "weights")
