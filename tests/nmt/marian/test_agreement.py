"""Each engine runs the other's models, with the same results."""

import subprocess

import numpy as np
import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines
from nmtsmt.nmt import search
from nmtsmt.nmt.marian import search as marian_search
from nmtsmt.nmt.marian.model import MarianModel, spell
from nmtsmt.nmt.model import NmtModel

pytestmark = pytest.mark.usefixtures("marian")

MODELS = ["torch-l2r", "torch-r2l", "marian-l2r", "marian-r2l"]


def candidates(toy):
    """For each source a right translation and a wrong one."""
    return list(zip(toy.references, reversed(toy.references), strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_log_probabilities_agree_on_the_file_as_it_was_written(name, toy, marian, tmp_path):
    folder = toy.model(name)
    model, lists = NmtModel.load(folder), candidates(toy)
    assert model.right_to_left == name.endswith("r2l")
    pairs = [(s, text) for s, texts in zip(toy.sources, lists, strict=True) for text in texts]
    for side, lines in zip("st", zip(*pairs, strict=True), strict=True):
        subwords = (spell(model.source.vocabulary, model.source.encode(line)) for line in lines)
        write_lines(tmp_path / side, subwords)
    options = ["-m", "model.npz", "-v", "vocab.yml", "vocab.yml", "--cpu-threads", "1"]
    command = [*marian, "score", *options, "-t", tmp_path / "s", tmp_path / "t"]
    printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    ours, counts = model.score(toy.sources, lists, threads=1)
    error = np.abs(np.array(printed.split(), float) - ours) / counts
    print(f"{name}: largest difference per token {error.max():.1e}")
    assert error.max() < 1e-3
    assert ours[::2].mean() > ours[1::2].mean() + 3, "the model has learnt nothing"


@pytest.mark.parametrize("names", [*MODELS, "torch-l2r marian-l2r", "marian-r2l torch-r2l"])
def test_beam_outputs_agree(names, toy):
    models = [NmtModel.load(toy.model(name)) for name in names.split()]
    ours = search.beam_search(models, toy.sources, 4, 4, threads=1)
    theirs = marian_search.beam_search([*map(MarianModel, models)], toy.sources, 4, 4, threads=1)
    firsts = zip(ours.offsets[:-1], theirs.offsets[:-1], strict=True)
    same = [(a, b) for a, b in firsts if ours.texts[a] == theirs.texts[b]]
    a, b = np.array(same).T
    print(f"{names}: {len(same)} of 200, {np.abs(ours.values[a] - theirs.values[b]).max():.1e}")
    assert len(toy.sources) == 200 and len(same) >= 190
    assert len(set(ours.texts)) > 50
    assert theirs.features == ours.features
    assert theirs.values[b] == pytest.approx(ours.values[a], abs=1e-3)
    assert theirs.totals[b] == pytest.approx(ours.totals[a], abs=1e-3)


def test_marian_scores_pre_norm_models_but_does_not_decode_them(toy, tmp_path):
    shape = {"norm": "pre", "activation": "relu", "tying": "all", "encoder_layers": 2}
    shape["decoder_layers"] = 2
    toy.train("torch", tmp_path, shape=shape, initialisation="copy", max_updates=20)
    ours, theirs = NmtModel.load(tmp_path), MarianModel.load(tmp_path)
    expected, counts = ours.score(toy.sources, candidates(toy), threads=1)
    error = np.abs(theirs.score(toy.sources, candidates(toy), threads=1)[0] - expected) / counts
    print(f"pre-norm: largest difference per token {error.max():.1e}")
    assert error.max() < 1e-3
    with pytest.raises(InputError, match="pre-norm"):
        marian_search.beam_search([theirs], toy.sources, 4)


def test_blank_unknown_and_long_lines_are_scored_alike(toy, monkeypatch, caplog):
    monkeypatch.setattr("nmtsmt.nmt.model.MAX_SOURCE_SUBWORDS", 20)
    sources = ["", "el 猫 </s>", "el perro no " * 20, "no", "el\tgato"]
    lists = [["", "o"], ["o 猫 </s>", ""], ["o cão"], [], ["o gato " * 40]]
    ours = NmtModel.load(toy.model("torch-r2l"))
    expected, counts = ours.score(sources, lists, threads=1)
    caplog.clear()
    scores, their_counts = MarianModel(ours).score(sources, lists, threads=2)
    assert their_counts.tolist() == counts.tolist()
    assert scores / counts == pytest.approx(expected / counts, abs=1e-3)
    assert "Line 3 has" in caplog.text
