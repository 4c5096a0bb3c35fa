"""Beam search and sampling, with one model or an ensemble."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import several
from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import Progress
from nmtsmt.nmt.choosers import (
    Chooser,
    Grid,
    Sampler,
    check_beam,
    check_sampling,
    choose_best,
    sentence_random,
)
from nmtsmt.nmt.corpus import split_by_tokens
from nmtsmt.nmt.lengths import USUAL_FACTOR, must_end
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.stepper import Stepper
from nmtsmt.nmt.workers import count_workers, map_batches

Ensemble = Literal["log-sum", "average"]
"""Add the models' log probabilities, as Marian does, or average their probabilities."""
Adjust = Callable[[Tensor, Tensor], Tensor]
"""From the ensemble's log probabilities, and what entered the first model's last feed-forward
block, to the log probabilities to search with."""

# A batch is bounded by its source tokens times hypotheses, which sizes the key caches, and by
# its rows, which size the logits.
_CPU_LIMITS, _CUDA_LIMITS = (8_000, 384), (100_000, 4_096)


@dataclass(frozen=True)
class Hypothesis:
    """A translation in the network's order, without the end symbol."""

    ids: list[int]
    scores: list[float]
    """Each model's log probability, then the ensemble's."""


class Row(NamedTuple):
    """A finished translation: its text, each model's log probability, and its total."""

    text: str
    scores: list[float]
    total: float


def beam_search(
    models: Sequence[NmtModel],
    sources: Sequence[str],
    beam: int,
    nbest: int = 1,
    normalize: float = 1.0,
    *,
    ensemble: Ensemble = "log-sum",
    adjust: Adjust | None = None,
    threads: int | None = None,
    first_id: int = 0,
) -> NBest:
    """The best ``nbest`` translations of each source, and at most ``beam``.

    Features ``F0``, ``F1``... are the models' log probabilities. The total is the ensemble's,
    divided by the number of subwords, end symbol included, to the power ``normalize``.
    """
    check_beam(beam, nbest)
    encoded = _encode(models, sources, first_id)
    found = find_hypotheses(models, encoded, beam, ensemble, adjust, threads)
    return ranked(models, found, nbest, normalize, first_id)


def beam_searches(
    models: Sequence[NmtModel],
    sources: Sequence[str],
    beams: Sequence[int],
    normalize: float = 1.0,
    *,
    ensemble: Ensemble = "log-sum",
    adjust: Adjust | None = None,
    threads: int | None = None,
    first_id: int = 0,
) -> list[NBest]:
    """The whole list of ``beam_search`` for each beam.

    With few sources a step costs much the same whatever it holds, so the beams share their steps.
    """
    check_beam(min(beams), 1)
    encoded = _encode(models, sources, first_id)
    count, (_, rows) = len(encoded[0]), _limits(models[0].network.device)
    groups = [beams] if count * len(beams) * max(beams) <= rows else [[beam] for beam in beams]
    found: list[list[Hypothesis]] = []
    for group in groups:
        copies, widths = [ids * len(group) for ids in encoded], np.repeat(group, count)
        found += find_hypotheses(models, copies, widths, ensemble, adjust, threads)
    return [
        ranked(models, found[number * count : (number + 1) * count], beam, normalize, first_id)
        for number, beam in enumerate(beams)
    ]


def sample(
    models: Sequence[NmtModel],
    sources: Sequence[str],
    count: int,
    *,
    top_p: float = 1.0,
    epsilon: float = 0.0,
    seed: int = 1,
    normalize: float = 1.0,
    ensemble: Ensemble = "log-sum",
    adjust: Adjust | None = None,
    threads: int | None = None,
    first_id: int = 0,
) -> NBest:
    """``count`` independent draws for each source, scored and sorted as by ``beam_search``.

    Each token comes from the likeliest ones that reach the mass ``top_p``, and has at least the
    probability ``epsilon``. A line's random numbers depend only on the seed and its text.
    """
    check_sampling(count, top_p, epsilon)
    sources = list(several(sources))

    def chooser(lines: list[int]) -> Chooser:
        return Sampler([sentence_random(seed, sources[line]) for line in lines], top_p, epsilon)

    encoded = _encode(models, sources, first_id)
    found = find_hypotheses(models, encoded, count, ensemble, adjust, threads, chooser)
    return ranked(models, found, count, normalize, first_id)


def check_ensemble(models: Sequence[NmtModel]) -> None:
    """Stop unless the models can decode together."""
    if not models:
        raise InputError("no model was given")
    if len({model.right_to_left for model in models}) > 1:
        raise InputError(
            "left-to-right and right-to-left models cannot form an ensemble",
            remedy="Generate with one kind, and rescore with the other.",
        )
    if len({model.view for model in models}) > 1:
        raise InputError(
            "models with and without SentencePiece cannot form an ensemble",
            remedy="Generate with each alone, and merge the lists.",
        )
    if len({tuple(model.target.vocabulary.tokens) for model in models}) > 1:
        raise InputError(
            "the models have different target vocabularies",
            remedy="Generate with each alone, and merge the lists.",
        )


def find_hypotheses(
    models: Sequence[NmtModel],
    encoded: Sequence[Sequence[Sequence[int]]],
    width: int | np.ndarray,
    ensemble: Ensemble = "log-sum",
    adjust: Adjust | None = None,
    threads: int | None = None,
    chooser: Callable[[list[int]], Chooser] = lambda _: choose_best,
) -> list[list[Hypothesis]]:
    """Up to ``width`` hypotheses for each source, which ``encoded`` has as each model reads it.

    ``chooser`` makes the rule for a batch from the indices of its sources.
    """
    device = models[0].network.device
    lengths = np.array([len(ids) for ids in encoded[0]], np.int64)
    order = lengths.argsort(kind="stable")
    order = order[lengths[order] > 1]
    # An adjustment may have threads of its own.
    workers = 1 if adjust else count_workers(device, threads)
    widths, (tokens, rows) = np.broadcast_to(width, len(lengths)), _limits(device)
    costs = np.maximum(lengths[order], tokens // rows) * int(widths.max(initial=2))
    padded = int(costs.max(initial=0)) * len(costs)
    parts = split_by_tokens(costs, min(tokens, padded // workers + 1))
    batches = [order[part].tolist() for part in reversed(parts)]

    def work(batch: list[int], cancelled: Event) -> list[list[Hypothesis]]:
        inputs = [[ids[index] for index in batch] for ids in encoded]
        return _search(models, inputs, chooser(batch), widths[batch], ensemble, adjust, cancelled)

    lists = [[Hypothesis([], [0.0] * (len(models) + 1))] for _ in lengths]
    progress = Progress("Translating with a neural model", int(lengths[order].sum()))
    with map_batches(work, batches, workers, threads) as results:
        for batch, found in zip(batches, results, strict=True):
            for index, hypotheses in zip(batch, found, strict=True):
                lists[index] = hypotheses
            progress.advance(int(lengths[batch].sum()))
    return lists


def ranked(
    models: Sequence[NmtModel],
    found: Sequence[Sequence[Hypothesis]],
    keep: int,
    normalize: float,
    first_id: int,
) -> NBest:
    """The best ``keep`` of each source's hypotheses, as text."""

    def total(hypothesis: Hypothesis) -> float:
        return hypothesis.scores[-1] / (len(hypothesis.ids) + 1) ** normalize

    def row(hypothesis: Hypothesis) -> Row:
        text = models[0].target.decode(models[0].ordered(hypothesis.ids))
        return Row(text, hypothesis.scores[:-1], total(hypothesis))

    best = (sorted(hypotheses, key=total, reverse=True)[:keep] for hypotheses in found)
    return as_nbest([list(map(row, hypotheses)) for hypotheses in best], len(models), first_id)


def as_nbest(lists: Sequence[Sequence[Row]], models: int, first_id: int) -> NBest:
    """Each source's rows, with the features ``F0``, ``F1``... for so many models."""
    return NBest.from_lists(
        [[row.text for row in rows] for rows in lists],
        features={f"F{index}": 1 for index in range(models)},
        values=[row.scores for rows in lists for row in rows],
        totals=[row.total for rows in lists for row in rows],
        origin="nmt",
        first_id=first_id,
    )


def _limits(device: torch.device) -> tuple[int, int]:
    return _CUDA_LIMITS if device.type == "cuda" else _CPU_LIMITS


def _encode(
    models: Sequence[NmtModel], sources: Sequence[str], first_id: int
) -> list[list[list[int]]]:
    check_ensemble(models)
    return [model.source_ids(several(sources), first_id) for model in models]


def _search(
    models: Sequence[NmtModel],
    inputs: Sequence[Sequence[Sequence[int]]],
    chooser: Chooser,
    widths: np.ndarray,
    ensemble: Ensemble,
    adjust: Adjust | None,
    cancelled: Event,
) -> list[list[Hypothesis]]:
    """Up to its width of hypotheses for a source. As in Marian, each that ends narrows the beam."""
    vocabulary, device = models[0].target.vocabulary, models[0].network.device
    steppers = [Stepper(m.network, sources) for m, sources in zip(models, inputs, strict=True)]
    found: list[list[Hypothesis]] = [[] for _ in inputs[0]]
    # For each line of the grid: its source, its length, and the hypotheses still wanted.
    sources = torch.arange(len(found), device=device)
    lengths = torch.tensor([len(ids) for ids in inputs[0]], device=device)
    wanted = torch.tensor(widths, device=device)
    # For each live row: its place on the grid, its parent, its tokens and its scores.
    lines, places, parents, tokens = sources, torch.zeros_like(sources), sources, sources * 0
    history = sources.new_empty(len(found), 0)
    scores = torch.zeros(len(found), len(models) + 1, device=device)
    while len(lines) and not cancelled.is_set():
        slots = int(places.max()) + 1
        cells = lines * slots + places
        observed: list[Tensor] = []
        observe = observed.append if adjust else None
        tables = [stepper.step(parents, tokens, cells, slots, observe) for stepper in steppers]
        table = _combine(tables, ensemble)
        if adjust:
            table = adjust(table, observed[0])
        table[:, vocabulary.unknown] = -torch.inf
        if not history.shape[1] and len(vocabulary) > 2:
            table[:, vocabulary.end] = -torch.inf  # Only a blank source has a blank translation.
        if len(late := (USUAL_FACTOR * lengths[lines] <= history.shape[1] + 1).nonzero()[:, 0]):
            ending = map(must_end, history[late].tolist(), lengths[lines[late]].tolist())
            closing = late[torch.tensor(list(ending), device=device)]
            ends = table[closing, vocabulary.end]
            table[closing] = -torch.inf
            table[closing, vocabulary.end] = ends

        parents, tokens = chooser(table, scores[:, -1], Grid(cells, slots, sources, wanted))
        gains = torch.stack([part[parents, tokens] for part in (*tables, table)], dim=1)
        lines, scores, history = lines[parents], scores[parents] + gains, history[parents]
        ended = tokens == vocabulary.end
        for source, ids, values in zip(
            *(part[ended].tolist() for part in (sources[lines], history, scores)), strict=True
        ):
            found[source].append(Hypothesis(ids, values))
        wanted = wanted - torch.bincount(lines[ended], minlength=len(wanted))
        live = (~ended).nonzero()[:, 0]
        lines, parents, tokens, scores = lines[live], parents[live], tokens[live], scores[live]
        history = torch.cat([history[live], tokens[:, None]], dim=1)

        open_lines, lines, sizes = lines.unique_consecutive(return_inverse=True, return_counts=True)
        places = torch.arange(len(lines), device=device) - (sizes.cumsum(0) - sizes)[lines]
        if len(open_lines) < len(sources):
            sources, lengths, wanted = sources[open_lines], lengths[open_lines], wanted[open_lines]
            for stepper in steppers:
                stepper.keep_sources(open_lines)
    return found


def _combine(tables: list[Tensor], ensemble: Ensemble) -> Tensor:
    if len(tables) == 1:
        return tables[0]
    if ensemble == "average":
        return torch.stack(tables).logsumexp(0) - math.log(len(tables))
    return sum(tables[1:], tables[0])
