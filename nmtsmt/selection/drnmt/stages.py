"""Two stages: DrNMT picks one candidate from each list, and MBR picks among those.

A pool is the merged lists of the same segments, with DrNMT's score as a feature.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.selection.drnmt.weights import ListWeights
from nmtsmt.selection.mbr.decision import Mbr


def rows_of(pool: NBest, name: str) -> np.ndarray:
    """The rows that one list gave."""
    return np.flatnonzero(pool.origins == pool.origin_names.index(name))


def first_stage(pool: NBest, weights: Mapping[str, ListWeights]) -> NBest:
    """One row from each list. A model's score is compared only within its own list."""
    picked = []
    for name, own in weights.items():
        rows = rows_of(pool, name)
        picked.append(rows[own.best_rows(pool.take(rows))])
    return pool.take(np.sort(np.concatenate(picked)))


def expected_utilities(candidates: NBest, sources: Sequence[str], mbr: Mbr) -> np.ndarray:
    """Each row's mean utility against its segment."""
    first_line = candidates.first_id + 1
    return np.concatenate(mbr.scores(candidates.lists(), sources, first_line=first_line))


def second_stage(picks: NBest, sources: Sequence[str], mbr: Mbr) -> np.ndarray:
    """The row of ``picks`` that MBR chooses in each segment."""
    return picks.best_rows(expected_utilities(picks, sources, mbr))


def oracle(picks: NBest, sources: Sequence[str], references: Sequence[str], mbr: Mbr) -> np.ndarray:
    """The row with the highest utility when the true reference casts the only vote."""
    lists = [[*texts, line] for texts, line in zip(picks.lists(), references, strict=True)]
    votes = [vote for texts in lists for vote in [*[0] * (len(texts) - 1), 1]]
    scores = mbr.scores(lists, sources, weights=votes, first_line=picks.first_id + 1)
    return picks.best_rows(np.concatenate([segment[:-1] for segment in scores]))


def credit(picks: NBest, chosen: np.ndarray) -> Counter[str]:
    """How many outputs came from each list. Lists that picked the same text share it equally."""
    counts: dict[str, float] = dict.fromkeys(picks.origin_names, 0.0)
    for segment, winner in enumerate(chosen):
        rows = range(picks.offsets[segment], picks.offsets[segment + 1])
        equal = [row for row in rows if picks.texts[row] == picks.texts[winner]]
        for row in equal:
            counts[picks.origin_names[picks.origins[row]]] += 1 / len(equal)
    return Counter(counts)
