import json
import shutil
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.selection import token_batches
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.selection.mbr.embedding import EmbeddingUtility
from nmtsmt.selection.mbr.utility import UtilitySettings

TEXTS = ["The cat", "a cat sat", "", "The cat", "far too long " * 9]


def cosines(vectors):
    return 100 * np.array([[torch.cosine_similarity(a, b, 0) for b in vectors] for a in vectors])


def sentence_transformer(encoder, folder, pooling, kinds=()):
    shutil.copytree(encoder.folder, folder, dirs_exist_ok=True)
    modules = [
        {"path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(["Transformer", "Pooling", *kinds])
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))


@pytest.mark.parametrize("include_self", [True, False])
def test_means_equal_those_of_all_cosines(encoder, include_self, monkeypatch):
    monkeypatch.setattr(token_batches, "_TOKENS_PER_BATCH", 30)
    lists = [TEXTS, [], TEXTS[:2]]
    found = Mbr(f"embedding:{encoder.folder}", include_self=include_self).scores(lists)
    for texts, scores in zip(lists[::2], found[::2], strict=True):
        matrix = cosines([encoder.hidden_states(text, 42)[-1].mean(0) for text in texts])
        votes = 1 - (not include_self) * np.eye(len(texts))
        assert_allclose(scores, (matrix * votes).sum(1) / votes.sum(1), atol=1e-3)


def test_a_models_pooling_dense_layer_length_and_case_are_followed(encoder, tmp_path):
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    sentence_transformer(encoder, tmp_path, pooling, ["Dense", "Normalize"])
    (tmp_path / "sentence_bert_config.json").write_text(
        '{"max_seq_length": 9, "do_lower_case": true}'
    )
    dense = torch.nn.Linear(16, 5).requires_grad_(False)
    config = {"in_features": 16, "out_features": 5, "bias": True}
    config["activation_function"] = "torch.nn.modules.activation.Tanh"
    (tmp_path / "2_Dense").mkdir()
    (tmp_path / "2_Dense/config.json").write_text(json.dumps(config))
    torch.save(dense.state_dict(prefix="linear."), tmp_path / "2_Dense/pytorch_model.bin")

    expected = cosines([dense(encoder.hidden_states(t.lower(), 9)[-1, 0]).tanh() for t in TEXTS])
    utility = EmbeddingUtility(UtilitySettings(str(tmp_path)))
    assert_allclose(utility.pairwise(TEXTS[:2], TEXTS, None), expected[:2], atol=1e-3)


@pytest.mark.parametrize(
    ("pooling", "kinds", "message"),
    [
        ({"pooling_mode_max_tokens": True}, [], "pooling is max_tokens"),
        ({"pooling_mode": "mean"}, ["LSTM"], "module LSTM"),
    ],
)
def test_an_unsupported_model_is_refused(encoder, tmp_path, pooling, kinds, message):
    sentence_transformer(encoder, tmp_path, pooling, kinds)
    with pytest.raises(InputError, match=message):
        Mbr(f"embedding:{tmp_path}")


def test_a_folder_without_a_model_is_named(encoder, tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}: cannot be loaded"):
        Mbr(f"embedding:{tmp_path}")


@pytest.mark.parametrize("utility", ["comet", "embedding"])
def test_without_transformers_the_extra_is_named(utility, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingDependencyError, match=r"\[hf\]"):
        Mbr(utility)
