"""Finding the costly generators and features that a reranker can do without."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from nmtsmt.analysis.ablation import Options, Study
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.core.progress import track

FEWEST_SEGMENTS = 1000
"""On fewer, retuning moves the score by more than a part's worth, so nothing is left out."""


class Trial(NamedTuple):
    """What the tuning set loses without one part, and whether that part is ``kept``."""

    role: str
    name: str
    loss: float
    kept: bool


def trim(
    dev: Candidates,
    generators: Sequence[str],
    features: Sequence[str],
    tolerance: float,
    options: Options,
    indicators: bool,
) -> list[Trial]:
    """Leave out these parts, the least useful first, while all losses stay within ``tolerance``.

    The ``loss`` of a part is that of leaving it out together with those left out before it.
    """
    if len(dev.nbest) < FEWEST_SEGMENTS:
        return []
    study = Study(dev, options, indicators)

    def score(without: Collection[tuple[str, str]]) -> float:
        columns = [name for name in dev.nbest.features if ("feature", name) not in without]
        origins = [name for name in dev.nbest.origin_names if ("generator", name) not in without]
        return study.dev_score(study.setting(columns, origins), options.seeds)

    parts = [("generator", name) for name in generators] + [("feature", name) for name in features]
    alone = {part: score([part]) for part in track(parts, "Leaving out each part", len(parts))}
    whole, gone, trials = score([]), list[tuple[str, str]](), []
    for part in sorted(parts, key=alone.__getitem__, reverse=True):
        loss = whole - score([*gone, part])
        trials.append(Trial(*part, loss, kept=loss > tolerance))
        gone += [] if trials[-1].kept else [part]
    return trials
