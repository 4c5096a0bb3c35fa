"""Beam search and sampling with a Hugging Face model.

A search may spell a word with other subwords than the tokeniser does. So every row gets the score
of its text, which is the one that rescoring gives, and that other systems' rows can be compared to.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import Progress, track
from nmtsmt.nmt.choosers import check_beam, check_sampling, sentence_random
from nmtsmt.nmt.corpus import split_by_tokens
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.lengths import last_limit, must_end
from nmtsmt.nmt.runtime import computing
from nmtsmt.nmt.search import Row, as_nbest

# Source tokens times hypotheses in one batch.
_CPU_BATCH, _CUDA_BATCH = 2_000, 16_000

Find = Callable[[HuggingFaceModel, dict[int, list[int]], int, int | None], dict[int, list[str]]]
"""From the ids of the lines that are not blank, a beam size and threads to those lines' texts."""


def beam_search(
    model: HuggingFaceModel,
    sources: Sequence[str],
    beam: int,
    nbest: int = 1,
    *,
    threads: int | None = None,
    first_id: int = 0,
    find: Find | None = None,
) -> NBest:
    """The best ``nbest`` translations of each raw source, and at most ``beam``.

    Feature ``F0`` is the log probability, and the total is that per subword. ``find``
    searches in place of transformers.
    """
    check_beam(beam, nbest)
    encoded = model.source_ids(sources, first_id)
    found = (find or _find)(model, {i: encoded[i] for i in _filled(sources)}, beam, threads)
    with computing(threads):
        return _ranked(model, encoded, found, nbest, first_id)


def _find(
    model: HuggingFaceModel, encoded: dict[int, list[int]], beam: int, threads: int | None
) -> dict[int, list[str]]:
    order = sorted(encoded, key=lambda index: len(encoded[index]))
    costs = np.array([len(encoded[index]) * beam for index in order], np.int64)
    limit = _CUDA_BATCH if model.network.device.type == "cuda" else _CPU_BATCH
    options = {"num_beams": beam, **({"early_stopping": True} if beam > 1 else {})}
    found: dict[int, list[str]] = {}
    progress = Progress("Translating with a neural model", len(order))
    with computing(threads):
        for part in split_by_tokens(costs, limit):
            lists = _generate(model, [encoded[index] for index in order[part]], beam, options)
            found.update(zip(order[part], lists, strict=True))
            progress.advance(len(lists))
    return found


def sample(
    model: HuggingFaceModel,
    sources: Sequence[str],
    count: int,
    *,
    top_p: float = 1.0,
    epsilon: float = 0.0,
    seed: int = 1,
    threads: int | None = None,
    first_id: int = 0,
) -> NBest:
    """``count`` independent draws for each raw source, scored and sorted as by ``beam_search``.

    A line's random numbers depend only on the seed and its text.
    """
    check_sampling(count, top_p, epsilon)
    encoded, filled = model.source_ids(sources, first_id), _filled(sources)
    options = {"do_sample": True, "top_k": 0, "top_p": top_p, "epsilon_cutoff": epsilon}
    device, found = model.network.device, {}
    with computing(threads), torch.random.fork_rng([device] if device.type == "cuda" else []):
        for index in track(filled, "Translating with a neural model", len(filled)):
            torch.manual_seed(int(sentence_random(seed, sources[index]).integers(2**63)))
            (found[index],) = _generate(model, [encoded[index]], count, options)
        return _ranked(model, encoded, found, count, first_id)


def _filled(sources: Sequence[str]) -> list[int]:
    return [index for index, line in enumerate(sources) if line.strip()]


def _generate(
    model: HuggingFaceModel, sources: list[list[int]], count: int, options: dict[str, Any]
) -> list[list[str]]:
    ids, mask = model.padded(sources)
    end = model.tokenizer.eos_token_id
    model.reset_generation_config(
        suppress_tokens=unwanted_ids(model),
        begin_suppress_tokens=[end],
        max_new_tokens=min(last_limit(ids.shape[1]), model.max_target),
        num_return_sequences=count,
        use_cache=True,
        **options,
    )
    prompts, _ = model.padded([model.prompt] * len(sources))

    def ending(rows: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        ended = [must_end(row[len(model.prompt) :], ids.shape[1]) for row in rows.tolist()]
        return torch.tensor(ended, device=rows.device)

    inputs = {"input_ids": ids, "attention_mask": mask, "decoder_input_ids": prompts}
    rows = model.network.generate(**inputs, stopping_criteria=[ending])
    texts = [
        text_of(model, row[: row.index(end)] if end in row else row)
        for row in rows[:, len(model.prompt) :].tolist()
    ]
    return [texts[start : start + count] for start in range(0, len(texts), count)]


def unwanted_ids(model: HuggingFaceModel) -> list[int]:
    """The subwords that no translation may hold."""
    network, tokenizer = model.network, model.tokenizer
    size = network.get_output_embeddings().out_features
    # The output layer may be padded beyond the subwords that the tokeniser can spell.
    spare = range(len(tokenizer), size) if network.config.model_type != "marian" else ()
    unwanted = {*tokenizer.all_special_ids, *model.direction.tags, *spare}
    return sorted(index for index in unwanted - {tokenizer.eos_token_id} if index < size)


def text_of(model: HuggingFaceModel, ids: list[int]) -> str:
    """The one line that these ids spell."""
    text = model.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return text.replace("\n", " ").replace("\r", " ").strip()


def _ranked(
    model: HuggingFaceModel,
    encoded: list[list[int]],
    found: dict[int, list[str]],
    keep: int,
    first_id: int,
) -> NBest:
    """Each line's best texts by their scores. A line that is not in ``found`` is blank."""
    distinct = [list(dict.fromkeys(found.get(index, []))) for index in range(len(encoded))]
    scores = zip(*model.score_encoded(encoded, distinct, first_id), strict=True)
    lists = []
    for index, texts in enumerate(distinct):
        scored = zip(texts, islice(scores, len(texts)), strict=True)
        rows = {text: Row(text, [score], score / count) for text, (score, count) in scored}
        best = sorted(map(rows.__getitem__, found.get(index, [])), key=lambda row: -row.total)
        lists.append(best[:keep] or [Row("", [0.0], 0.0)])
    return as_nbest(lists, 1, first_id)
