"""Scores whose name says nothing of their model, such as Marian's ``F0``.

Each list keeps its own. Weights that have one entry for all lists' still apply.
"""

import re
from collections.abc import Container

import numpy as np

from nmtsmt.core.nbest import NBest

_ANONYMOUS = re.compile(r"F\d+|Fairseq|Score|Features")


def anonymous_scores(nbest: NBest) -> list[str]:
    """The features that another list could have by the same name, from an unrelated model."""
    features = nbest.features.items()
    return [name for name, width in features if width == 1 and _ANONYMOUS.fullmatch(name)]


def shared_as_in(nbest: NBest, weights: Container[str]) -> NBest:
    """The list with one column in place of ``a.F0`` and ``b.F0``, if the weights have only F0."""
    for origin in nbest.origin_names:
        prefix = f"{origin}."
        own = [n for n in nbest.features if n.startswith(prefix) and n not in weights]
        names = [name.removeprefix(prefix) for name in own]
        if not (shared := [n for n in names if n in weights and _ANONYMOUS.fullmatch(n)]):
            continue
        rows = nbest.rows_of(origin)
        for name in shared:
            column = np.array(nbest.matrix({name: nbest.features[prefix + name]}))
            column[rows] = nbest.feature(prefix + name)[rows]
            nbest = nbest.with_feature(name, column)
        dropped = {prefix + name for name in (*shared, "total")}.intersection(own)
        nbest = nbest.with_only(name for name in nbest.features if name not in dropped)
    return nbest
