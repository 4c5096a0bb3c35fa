"""Choosing the number of neighbours, the temperature and the weight on development text."""

import logging
from collections.abc import Callable, Sequence
from itertools import product

import torch
from torch import Tensor

from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.nmt.knn.datastore import Datastore, force, neighbour_shares, shuffled_batches
from nmtsmt.nmt.knn.settings import Vote
from nmtsmt.nmt.loss import log_probabilities
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.runtime import computing
from nmtsmt.nmt.search import beam_search

logger = logging.getLogger(__name__)

NEIGHBOURS = (4, 8, 16, 32, 64)
TEMPERATURES = (1, 2, 5, 10, 20, 50, 100, 200)
WEIGHTS = (0.1, 0.3, 0.5, 0.7)
_BEAM = 4


def tune_vote(
    models: Sequence[NmtModel],
    store: Datastore,
    dev: tuple[StrPath, StrPath],
    quality: Callable[[Sequence[str]], float],
    *,
    neighbours: Sequence[int] = NEIGHBOURS,
    temperatures: Sequence[float] = TEMPERATURES,
    weights: Sequence[float] = WEIGHTS,
    threads: int = 1,
) -> tuple[Vote, float]:
    """The best vote for models that share their vocabularies, and its ``quality``.

    For each weight, the likelihood of the tokenised references picks the other two values, since
    one search of the store serves for them all. Dev is then translated once for each weight.
    """
    with computing(threads):
        modelled, distances, right = _retrieve(models, store, dev, max(neighbours))
    voted = {
        (k, t): (neighbour_shares(distances[:, :k], t) * right[:, :k]).sum(1)
        for k, t in product(neighbours, temperatures)
    }
    sources = list(read_lines(dev[0], "utf-8"))
    scores: dict[Vote, float] = {}
    for weight in weights:
        likelihoods = {
            key: float(torch.lerp(modelled, masses, weight).clamp_min(1e-30).log().sum())
            for key, masses in voted.items()
        }
        k, temperature = max(likelihoods, key=likelihoods.__getitem__)
        vote = Vote(neighbours=k, temperature=temperature, weight=weight)
        found = beam_search(
            models, sources, _BEAM, ensemble="average", adjust=store.adjust(vote), threads=threads
        )
        scores[vote] = quality(found.texts)
        logger.info("Dev scores %.2f with %s", scores[vote], vote)
    return max(scores.items(), key=lambda item: item[1])


@torch.inference_mode()
def _retrieve(
    models: Sequence[NmtModel], store: Datastore, dev: tuple[StrPath, StrPath], count: int
) -> tuple[Tensor, ...]:
    """For each token: the models' mean probability, its neighbours' distances, and which agree."""
    parts = []
    with shuffled_batches(models[0], dev) as (batches, _):
        for batch in batches:
            forced = [force(model, batch) for model in models]
            keys, _, tokens = forced[0]
            rows = torch.arange(len(tokens), device=tokens.device)
            each = [
                log_probabilities(model.network, states, rows, tokens).exp()
                for model, (_, states, _) in zip(models, forced, strict=True)
            ]
            distances, found = store.neighbours(keys, count)
            parts.append((torch.stack(each).mean(0), distances, found == tokens[:, None]))
    return tuple(map(torch.cat, zip(*parts, strict=True)))
