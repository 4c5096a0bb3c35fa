"""A few rows of each list, side by side as if each were a system's output.

This bounds the cost, however long the lists are. A list's first row is always taken. The others
are the distinct rows that a ridge regression, from features and rank to sentence BLEU, puts first.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nmtsmt.checks.checks import eligible
from nmtsmt.checks.flags import Flag
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment

# On development lists, rows beyond the fourth gained nothing.
_MAX_DEPTH = 4
_MAX_OUTPUTS = 24
_PENALTY = 0.01
# A row that fails only these checks is still a whole translation.
_MAY_VOTE = Flag.SYMBOLS | Flag.NUMBERS | Flag.ADDED | Flag.SPANS


class Shortlist(NamedTuple):
    """``rows`` has a line for each segment and a column for each output; -1 where there is none.

    ``scores`` are the features' values, laid out alike, with NaN for a missing one.
    ``voters`` has, by segment and output, a text that may vote there but not be chosen.
    """

    rows: np.ndarray
    scores: dict[str, np.ndarray]
    segments: list[Segment]
    voters: dict[tuple[int, int], str]


def with_voters(nbest: NBest) -> NBest:
    """The rows that the flags allow, and of a list without any, its first row that may vote."""
    lists, allowed = _list_ids(nbest), eligible(nbest, nbest.row_flags)
    whole = (nbest.row_flags | int(_MAY_VOTE)) == _MAY_VOTE
    rows = np.flatnonzero(whole & ~np.isin(lists, lists[allowed]))
    return nbest.take(np.union1d(allowed, nbest.leading_rows(rows)))


def score_columns(nbest: NBest) -> dict[str, np.ndarray]:
    """Each column by its feature's name, which is numbered if the feature has several."""
    return {
        name if width == 1 else f"{name}[{number}]": column
        for name, width in nbest.features.items()
        for number, column in enumerate(nbest.feature(name).T)
    }


def list_ranks(nbest: NBest) -> np.ndarray:
    """Each row's place, from 0, among its origin's rows in the segment."""
    lists = _list_ids(nbest)
    order = np.argsort(lists, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(lists[order], lists[order])
    return ranks


def choose_depths(nbest: NBest) -> dict[str, int]:
    """How many rows to take from each origin, in the order of their names."""
    most = int(np.clip(_MAX_OUTPUTS // max(len(nbest.origin_names), 1), 2, _MAX_DEPTH))
    longest = np.ones(len(nbest.origin_names), int)
    np.maximum.at(longest, nbest.origins, list_ranks(nbest) + 1)
    return dict(sorted(zip(nbest.origin_names, np.minimum(longest, most).tolist(), strict=True)))


def output_origins(depths: Mapping[str, int]) -> np.ndarray:
    """The number of each output's origin. The first rows of all the lists come first."""
    numbers = np.arange(len(depths))
    return np.concatenate([numbers, numbers.repeat([depth - 1 for depth in depths.values()])])


def regressors(nbest: NBest, names: Sequence[str]) -> np.ndarray:
    """The log rank and the named columns, less their list's mean, which a missing value gets."""
    columns, missing = score_columns(nbest), np.full(len(nbest.texts), np.nan)
    values = [np.log1p(list_ranks(nbest)), *(columns.get(name, missing) for name in names)]
    return np.column_stack([_centred(nbest, column) for column in values])


def fit_priorities(inputs: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The weights of ``regressors`` that best predict the rows' gains."""
    products = inputs.T @ inputs
    ridge = np.diag(_PENALTY * products.diagonal() + 1e-9)
    return np.linalg.solve(products + ridge, inputs.T @ gains)


def shortlist(
    nbest: NBest,
    segments: Sequence[Segment],
    depths: Mapping[str, int],
    priorities: np.ndarray,
) -> Shortlist:
    """Take rows by priority. A list that is too short repeats its first, and so keeps its vote."""
    origins = output_origins(depths)
    outputs = {name: np.flatnonzero(origins == n).tolist() for n, name in enumerate(depths)}
    rows = np.full((len(nbest), len(origins)), -1)
    lists = _list_ids(nbest)
    order = np.lexsort((-priorities, list_ranks(nbest) > 0, lists))
    allowed = np.isin(order, eligible(nbest, nbest.row_flags))
    voters = {
        (int(lists[row]) // len(nbest.origin_names), place): nbest.texts[row]
        for row in order[~np.isin(lists[order], lists[order[allowed]])].tolist()
        for place in outputs.get(nbest.origin_names[nbest.origins[row]], [])
    }
    order = order[allowed]
    starts = np.flatnonzero(np.diff(lists[order], prepend=-1)).tolist()
    ordered, numbers = order.tolist(), lists[order[starts]].tolist()
    for number, start, stop in zip(numbers, starts, [*starts[1:], len(order)], strict=False):
        segment, origin = divmod(number, len(nbest.origin_names))
        distinct: dict[str, int] = {}
        for row in ordered[start:stop]:
            distinct.setdefault(nbest.texts[row], row)
        places = outputs.get(nbest.origin_names[origin], [])
        padded = [*distinct.values(), *[ordered[start]] * len(places)]
        for place, row in zip(places, padded, strict=False):
            rows[segment, place] = row
    texts = [*nbest.texts, None]
    return Shortlist(
        rows,
        {name: np.append(column, np.nan)[rows] for name, column in score_columns(nbest).items()},
        [
            Segment(s.id, s.source, s.references, tuple(texts[row] for row in taken))
            for s, taken in zip(segments, rows.tolist(), strict=True)
        ],
        voters,
    )


def _list_ids(nbest: NBest) -> np.ndarray:
    return nbest.row_segments * len(nbest.origin_names) + nbest.origins


def _centred(nbest: NBest, column: np.ndarray) -> np.ndarray:
    lists, known = _list_ids(nbest), ~np.isnan(column)
    means = np.bincount(lists, np.where(known, column, 0)) / np.bincount(lists, known).clip(1)
    return np.where(known, column - means[lists], 0)
