"""N-best decoding of our models with CTranslate2."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from nmtsmt.core.component import RAW
from nmtsmt.core.lines import StrPath
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt import search
from nmtsmt.nmt.ctranslate2.translator import ConvertedModel, find_ctranslate2
from nmtsmt.nmt.lengths import LONGEST, USUAL_FACTOR, is_loop
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.search import Hypothesis
from nmtsmt.nmt.settings import Device
from nmtsmt.nmt.transformer import position_frequencies

# CTranslate2 stops once so many beams' worth of hypotheses have ended. At 1, poor ones can end a
# search before the translation that Marian finds is complete.
_PATIENCE_FOR_PIECES = 2


@dataclass(frozen=True, eq=False)
class CTranslate2Model(NmtModel):
    """A model that is converted when it first searches. It scores as any other."""

    asked_device: Device = "auto"

    @classmethod
    def load(cls, path: StrPath, device: Device = "auto", languages: str | None = None) -> Self:
        """Load a model folder, or an .npz file with its vocabulary beside it."""
        find_ctranslate2()
        return replace(super().load(path, device, languages), asked_device=device)

    @cached_property
    def converted(self) -> ConvertedModel:
        return ConvertedModel(partial(convert, self), self.network.device, self.asked_device)


class QuantisedModel(CTranslate2Model):
    """One that searches with 8-bit products, on the CPU."""

    @cached_property
    def converted(self) -> ConvertedModel:
        return ConvertedModel(partial(convert, self), self.network.device, compute_type="int8")


def convert(model: NmtModel, folder: Path) -> None:
    """Write CTranslate2's files. Its own converter gives Marian's models the wrong positions."""
    from ctranslate2.converters.marian import set_transformer_spec
    from ctranslate2.specs import Activation, TransformerSpec

    architecture = model.network.architecture
    settings = architecture.settings
    spec = TransformerSpec.from_config(
        (settings.encoder_layers, settings.decoder_layers),
        settings.heads,
        pre_norm=architecture.pre_norm,
        no_final_norm=not architecture.top_norm,
        activation=Activation[settings.activation.upper()],
    )
    weights = {name: weight.cpu().numpy() for name, weight in model.network.weights.items()}
    angles = np.outer(np.arange(LONGEST), position_frequencies(architecture).numpy())
    weights["Wpos"] = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
    set_transformer_spec(spec, weights)
    spec.register_source_vocabulary(model.source.vocabulary.tokens)
    spec.register_target_vocabulary(model.target.vocabulary.tokens)
    spec.config.layer_norm_epsilon = architecture.norm_epsilon
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def beam_search(
    models: Sequence[CTranslate2Model],
    sources: Sequence[str],
    beam: int,
    nbest: int = 1,
    normalize: float = 1.0,
    *,
    threads: int | None = None,
    first_id: int = 0,
) -> NBest:
    """The best ``nbest`` translations of each source, scored as by the built-in search.

    That search takes what CTranslate2 cannot do: ensembles, beams of half the vocabulary, and
    unusually long translations.
    """
    if len(models) != 1 or min(beam, nbest) < 1 or 2 * beam >= len(models[0].target.vocabulary):
        return search.beam_search(
            models, sources, beam, nbest, normalize, threads=threads, first_id=first_id
        )
    (model,) = models
    encoded, spelling = model.source_ids(sources, first_id), model.source.vocabulary.tokens
    # Forbidding <unk> or an empty translation would spread their probability over the others.
    results = model.converted.search(
        {index: [spelling[i] for i in ids] for index, ids in enumerate(encoded) if len(ids) > 1},
        beam,
        LONGEST,
        threads,
        length_penalty=normalize,
        patience=_PATIENCE_FOR_PIECES if model.view == RAW else 1,
        min_decoding_length=0,
        return_scores=True,
        return_end_token=True,
    )
    found = {i: _allowed(model, result, len(encoded[i]), normalize) for i, result in results}
    left = [index for index in range(len(encoded)) if not found.get(index)]
    again = search.find_hypotheses(models, [[encoded[i] for i in left]], beam, threads=threads)
    found.update(zip(left, again, strict=True))
    lists = [found[index] for index in range(len(encoded))]
    return search.ranked(models, lists, nbest, normalize, first_id)


def _allowed(model: NmtModel, result: Any, length: int, normalize: float) -> list[Hypothesis]:
    """The translations that have words, no <unk>, and an end within the usual limit.

    There are none if the best one needs more room, and is no loop.
    """
    vocabulary, kept = model.target.vocabulary, list[Hypothesis]()
    for tokens, total in zip(result.hypotheses, result.scores, strict=True):
        ids = [vocabulary.ids[token] for token in tokens]
        ended = 1 < len(ids) <= USUAL_FACTOR * length and ids[-1] == vocabulary.end
        if len(ids) > 1 and not (ended or kept or is_loop(ids)):
            return []
        if ended and vocabulary.unknown not in ids:
            kept.append(Hypothesis(ids[:-1], [total * len(ids) ** normalize] * 2))
    return kept
