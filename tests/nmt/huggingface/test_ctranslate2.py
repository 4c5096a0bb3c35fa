"""The real CTranslate2 beside transformers' search."""

import pytest
import torch

from nmtsmt.nmt.engine import pretrained_beam_search
from nmtsmt.nmt.huggingface.model import HuggingFaceModel

pytest.importorskip("ctranslate2")

LANGUAGES = {"opus": None, "opus-many": "spa-por", "nllb": "spa_Latn-por_Latn", "m2m": "es-pt"}
LANGUAGES |= {"mbart": "es_XX-pt_XX", "madlad": "es-pt"}


@pytest.mark.parametrize("kind", LANGUAGES)
def test_greedy_search_is_the_same_and_lists_have_the_models_scores(kind, tiny):
    model = HuggingFaceModel.load(tiny(kind), LANGUAGES[kind])
    if kind == "opus-many":  # As after fine-tuning.
        model.network.get_decoder().embed_tokens.weight.data[model.prompt[0]] = torch.arange(16.0)
    ours, theirs = (pretrained_beam_search(model, name) for name in ("torch", "ctranslate2"))
    # Equal lengths, since an untrained model runs to the limit of its batch.
    sources = ["el gato come", "", "perro come pan"]
    expected = ours(sources, 1, threads=1)
    assert theirs(sources, 1, threads=1).texts == expected.texts
    nbest = theirs(sources, 3, 2, threads=1, first_id=7)
    assert nbest.first_id == 7 and nbest.sizes.tolist() == [2, 1, 2]
    scores, _ = model.score(sources[:1], nbest.lists()[:1], threads=1)
    assert nbest.values[:2, 0] == pytest.approx(scores, abs=1e-3)
