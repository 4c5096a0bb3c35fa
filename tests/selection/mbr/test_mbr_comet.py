import json
import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from typer.testing import CliRunner

from nmtsmt import evaluate
from nmtsmt.cli.mbr import app
from nmtsmt.core.errors import InputError
from nmtsmt.selection.mbr.comet import CometUtility
from nmtsmt.selection.mbr.comet_model import Estimator, LayerMix, sparsemax
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.selection.mbr.stored import load_mbr
from nmtsmt.selection.mbr.utility import UtilitySettings

SOURCE = "el gato"
TEXTS = ["the cat", "a cat sat", "", "the cat", "dogs bark", "far too long " * 9]
COMET_22 = {"layer_transformation": "sparsemax", "layer_norm": False}
VARIANTS = [
    COMET_22,
    {"layer_transformation": "softmax", "layer_norm": True, "final_activation": "Sigmoid"},
    {"layer_transformation": "sparsemax_patch", "layer_norm": False},
    {"layer": 2},
]


def projection(values):
    """Sparsemax by its definition: the shift at which the positive parts sum to 1."""
    values = np.asarray(values, float)
    shift = brentq(lambda t: np.maximum(values - t, 0).sum() - 1, values.max() - 2, values.max())
    return np.maximum(values - shift, 0)


class PlainComet:
    """A checkpoint, and COMET computed from it one triple at a time with no shortcut."""

    def __init__(self, encoder, folder, settings=COMET_22):
        self.encoder, self.folder, self.settings = encoder, folder, settings
        torch.manual_seed(1)
        self.state = {f"encoder.model.{k}": v for k, v in encoder.model.state_dict().items()}
        self.mix = torch.tensor([0.5, -1.0, 0.9, 0.2])
        for n, value in enumerate(self.mix):
            self.state[f"layerwise_attention.scalar_parameters.{n}"] = value[None]
        self.state["layerwise_attention.gamma"] = torch.tensor([1.3])
        self.state["layerwise_attention.dropout_mask"] = torch.zeros(4)
        for n, shape in {0: (20, 96), 3: (10, 20), 6: (1, 10)}.items():
            self.state[f"estimator.ff.{n}.weight"] = torch.randn(shape) / 8
            self.state[f"estimator.ff.{n}.bias"] = torch.randn(shape[0]) / 8

    def save(self, **more):
        (self.folder / "checkpoints").mkdir(exist_ok=True)
        torch.save({"state_dict": self.state, **more}, self.folder / "checkpoints/model.ckpt")
        basics = {"class_identifier": "regression_metric"}
        basics["pretrained_model"] = str(self.encoder.folder)
        (self.folder / "hparams.yaml").write_text(yaml.safe_dump(basics | self.settings))
        return f"comet:{self.folder}"

    def vector(self, text):
        layers = self.encoder.hidden_states(text, 40)
        if "layer" in self.settings:
            return layers[self.settings["layer"]].mean(0)
        if self.settings["layer_norm"]:
            layers = [(layer - layer.mean()) / layer.std(correction=0) for layer in layers]
        sparse = self.settings["layer_transformation"] == "sparsemax"
        shares = projection(self.mix.tolist()) if sparse else self.mix.softmax(0)
        return 1.3 * sum(float(w) * layer for w, layer in zip(shares, layers, strict=True)).mean(0)

    def score(self, h, r):
        s = self.vector(SOURCE)
        x = torch.cat([h, r, h * r, abs(h - r), h * s, abs(h - s)])
        for n in (0, 3, 6):
            x = self.state[f"estimator.ff.{n}.weight"] @ x + self.state[f"estimator.ff.{n}.bias"]
            x = x.tanh() if n < 6 else x
        return 100 * float(x.sigmoid() if self.settings.get("final_activation") else x)

    def matrix(self, texts):
        vectors = [self.vector(text) for text in texts]
        return np.array([[self.score(h, r) for r in vectors] for h in vectors])


@pytest.fixture
def plain(encoder, tmp_path):
    return PlainComet(encoder, tmp_path)


@given(st.lists(st.floats(-5, 5, width=32), min_size=1, max_size=25))
def test_sparsemax_is_the_projection_on_the_simplex(values):
    assert_allclose(sparsemax(torch.tensor(values).double()), projection(values), atol=1e-8)


@pytest.mark.parametrize("settings", VARIANTS)
def test_pairs_equal_the_plain_computation(encoder, tmp_path, settings, monkeypatch):
    monkeypatch.setattr(Estimator, "_PAIRS_AT_ONCE", 10)
    plain = PlainComet(encoder, tmp_path, settings)
    plain.save()
    utility = CometUtility(UtilitySettings(str(tmp_path / "checkpoints/model.ckpt")))
    assert_allclose(
        utility.pairwise(TEXTS, TEXTS[:4], SOURCE), plain.matrix(TEXTS)[:, :4], atol=1e-3
    )


@pytest.mark.parametrize("settings", VARIANTS)
def test_pairs_equal_unbabel_comet_on_its_own_checkpoint(encoder, tmp_path, settings):
    if not (python := os.environ.get("NMTSMT_COMET_PYTHON")):
        pytest.skip("set NMTSMT_COMET_PYTHON to the Python of an environment with unbabel-comet")
    settings = {**settings, "pretrained_model": str(encoder.folder), "hidden_sizes": [20, 10]}
    job = tmp_path / "job.json"
    job.write_text(json.dumps({"settings": settings, "source": SOURCE, "texts": TEXTS}))
    peer = Path(__file__).parents[3] / "benchmarks/mbr_comet_peer.py"
    answer = json.loads(subprocess.check_output([python, peer, job, tmp_path]))
    scores = CometUtility(UtilitySettings(str(tmp_path))).pairwise(TEXTS, TEXTS, SOURCE)
    assert_allclose(scores / 100, answer["scores"], atol=1e-5)


@pytest.mark.parametrize("include_self", [True, False])
def test_means_over_uneven_lists(plain, include_self):
    lists = [TEXTS, [], ["a cat sat", "cats"]]
    found = Mbr(plain.save(), include_self=include_self).scores(lists, [SOURCE, "otro", SOURCE])
    for texts, scores in zip(lists[::2], found[::2], strict=True):
        votes = 1 - (not include_self) * np.eye(len(texts))
        assert_allclose(scores, (plain.matrix(texts) * votes).sum(1) / votes.sum(1), atol=1e-3)


def test_in_a_model_folder_the_encoder_must_lie_inside(encoder, tmp_path):
    (folder := tmp_path / "utility").mkdir()
    PlainComet(encoder, folder).save()
    with pytest.raises(InputError, match=r"hparams\.yaml.*leaves the model folder"):
        load_mbr(["comet:./u"], {"./u": folder}, "en", 1, "cpu")
    shutil.copytree(encoder.folder, folder / "encoder")
    PlainComet(encoder, folder, {"pretrained_model": "./encoder"}).save()
    mbr = load_mbr(["comet:./u"], {"./u": folder}, "en", 1, "cpu")
    assert mbr.select([["a cat"]], [SOURCE]) == ["a cat"]


def test_each_sentence_is_encoded_once_and_cropping_is_named(plain, monkeypatch, caplog):
    encoded, forward = [], LayerMix.forward
    monkeypatch.setattr(
        LayerMix, "forward", lambda *args: encoded.append(len(args[1])) or forward(*args)
    )
    Mbr(plain.save()).scores([TEXTS[:2], TEXTS], [SOURCE, SOURCE], first_line=7)
    assert sum(encoded) == len({*TEXTS, SOURCE})
    assert "line 8: the encoder reads only the first 40 tokens" in caplog.text
    assert "line 7" not in caplog.text


@pytest.mark.parametrize("include_self", [True, False])
def test_aggregation_scores_against_the_mean_vector(plain, include_self):
    vectors = torch.stack([plain.vector(text) for text in TEXTS])
    expected = [
        plain.score(h, vectors.mean(0) if include_self else (vectors.sum(0) - h) / 5)
        for h in vectors
    ]
    [found] = Mbr(plain.save(), aggregate=True, include_self=include_self).scores([TEXTS], [SOURCE])
    assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("include_self", [True, False])
def test_centroids_vote_by_cluster_size(plain, include_self):
    groups = [[f"{'a' * 30}{end}" for end in "bccd"], [f"{'Z.' * 15}{end}" for end in "bc"], ["x"]]
    texts = [text for group in groups for text in group]
    expected = []
    for text in texts:
        clusters = [list(group) for group in groups]
        if not include_self:
            next(cluster for cluster in clusters if text in cluster).remove(text)
        scores = [
            len(c) * plain.score(plain.vector(text), sum(map(plain.vector, c)) / len(c))
            for c in clusters
            if c
        ]
        expected.append(sum(scores) / sum(map(len, clusters)))
    [found] = Mbr(plain.save(), centroids=3, include_self=include_self).scores([texts], [SOURCE])
    assert_allclose(found, expected, atol=1e-3)


def test_lists_no_longer_than_the_centroids_stay_exact(plain):
    [found] = Mbr(plain.save(), centroids=8).scores([TEXTS], [SOURCE])
    assert_allclose(found, plain.matrix(TEXTS).mean(1), atol=1e-3)


def test_evaluate_gives_the_mean_over_segments_and_references(plain, monkeypatch):
    monkeypatch.setattr("nmtsmt.analysis.comet._TEXTS_AT_ONCE", 8)
    plain.save()
    systems, references = {"a": TEXTS[:3], "b": TEXTS[3:]}, [TEXTS[1:4], TEXTS[2:5]]
    options = {"sources": [SOURCE] * 3, "metrics": [], "comet": plain.folder, "threads": 1}
    result = evaluate(systems, references, "en", **options).systems
    matrix = plain.matrix(TEXTS)
    for name, first in {"a": 0, "b": 3}.items():
        expected = np.mean([matrix[first + n, n + 1 : n + 3] for n in range(3)])
        assert_allclose(result[name]["comet"], expected, atol=1e-3)


def test_the_command_mixes_comet_and_chrf(plain, tmp_path):
    (tmp_path / "flat").write_text("\n".join(TEXTS) + "\n")
    arguments = ["--candidates", str(tmp_path / "flat"), "--per-source", "6", "--source", "-"]
    arguments += ["--no-checks", "--scores", "--utility", f"{plain.save()}=3", "chrf"]
    result = CliRunner().invoke(app, arguments, input=SOURCE)
    expected = 0.75 * plain.matrix(TEXTS).mean(1) + 0.25 * Mbr().scores([TEXTS])[0]
    assert_allclose(json.loads(result.stdout)["scores"], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda c: c.state.pop("layerwise_attention.gamma"), "lacks layerwise_attention.gamma"),
        (lambda c: c.state.pop("encoder.model.encoder.layer.1.output.dense.bias"), "lacks encoder"),
        (lambda c: c.state.pop("estimator.ff.3.weight"), "10 inputs, not 20"),
        (lambda c: c.state.update({"encoder.model.encoder.layer.3.x": c.mix}), "no place for"),
        (lambda c: c.state.update({"encoder.model.embeddings.LayerNorm.bias": c.mix}), "shape"),
        (lambda c: setattr(c, "settings", {"class_identifier": "unified_metric"}), "unified"),
        (lambda c: setattr(c, "settings", {"layer": 9}), "no layer 9"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(plain, damage, message):
    damage(plain)
    with pytest.raises(InputError, match=message):
        Mbr(plain.save())


def test_objects_in_a_checkpoint_are_not_unpickled(plain):
    with pytest.raises(InputError, match="tensors and plain values only"):
        Mbr(plain.save(extra=Fraction(1, 3)))


def test_missing_and_cut_files_are_named(plain, tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        Mbr(f"comet:{tmp_path}/absent")
    with pytest.raises(InputError, match=r"hparams\.yaml"):
        Mbr(f"comet:{tmp_path}")
    name, file = plain.save(), tmp_path / "checkpoints/model.ckpt"
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(InputError, match="cannot be loaded"):
        Mbr(name)
