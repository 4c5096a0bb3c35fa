"""People's ratings of some outputs: as something to learn from, and to judge choices by."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from nmtsmt.core.segments import Segment
from nmtsmt.selection.combine.report import FitReport, Result, Score
from nmtsmt.selection.combine.validation import compared, draw_resamples
from nmtsmt.selection.quality.evidence import centred
from nmtsmt.selection.quality.prior import SPREAD

# In mean absolute deviations. A few very bad outputs would otherwise decide every weight.
_FARTHEST = 4
# A rating that is alone in its segment also shows how hard the segment is, so it says less.
_LONE_WEIGHT = 0.7


class Ratings:
    """``values`` are by segment and system, higher being better, with NaN for none.

    They are for the outputs of the segments ``given``, and ``shortlisted`` has those to choose.
    """

    def __init__(
        self, values: np.ndarray, given: Sequence[Segment], shortlisted: Sequence[Segment]
    ) -> None:
        self.rated = ~np.isnan(values).all(axis=1)
        self._own = np.full((len(given), len(shortlisted[0].outputs)), np.nan)
        # Equal texts share their ratings. An output that is set aside keeps its system's.
        self._shared, self._of_systems = self._own.copy(), values.copy()
        for n in np.flatnonzero(self.rated).tolist():
            texts, by_text = given[n].outputs, dict[str | None, list[float]]()
            for system in np.flatnonzero(~np.isnan(values[n])).tolist():
                by_text.setdefault(texts[system], []).append(values[n, system])
                if shortlisted[n].outputs[system] == texts[system]:
                    self._own[n, system] = values[n, system]
            means = {text: sum(found) / len(found) for text, found in by_text.items()}
            self._of_systems[n] = [means.get(text, np.nan) for text in texts]
            listed = zip_longest(shortlisted[n].outputs, texts)
            self._shared[n] = [means.get(text or first, np.nan) for text, first in listed]

    def contrasts(
        self, table: np.ndarray, eligible: np.ndarray, among: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows of ``table`` for the rated outputs in some segments, and their errors as costs.

        Both are less their segment's mean. Ratings that are alone there form one group.
        """
        segments = among & self.rated
        errors, table = -self._own[segments], table[segments]
        known = ~np.isnan(errors) & eligible[segments]
        counts = known.sum(axis=1, keepdims=True)
        grouped, alone = known & (counts > 1), known & (counts == 1)
        rows, targets = [centred(table, grouped)[grouped]], [centred(errors, grouped)[grouped]]
        # Centring n values takes 1/n of their variance away.
        spreads = [targets[0] / np.sqrt(1 - 1 / np.broadcast_to(counts, known.shape)[grouped])]
        if alone.any():
            rows.append(_LONE_WEIGHT * (table[alone] - table[alone].mean(axis=0)))
            targets.append(_LONE_WEIGHT * (errors[alone] - errors[alone].mean()))
            spreads.append(targets[-1])
        deviations = np.abs(np.concatenate(spreads))
        if deviations.sum() <= 1e-9 * np.abs(errors[known]).sum():
            return np.zeros((0, table.shape[2])), np.zeros(0)
        scaled = (np.concatenate(targets) / deviations.mean()).clip(-_FARTHEST, _FARTHEST)
        return np.concatenate(rows).astype(np.float64), SPREAD * scaled

    def added_to(
        self, report: FitReport, chosen: np.ndarray, chosen_without: Sequence[np.ndarray], seed: int
    ) -> FitReport:
        """The report with the mean ratings of the systems and of selection's ``chosen`` outputs."""
        systems = [_statistics(values) for values in self._of_systems[self.rated].T]
        means, counts = _mean(sums := np.sum(systems, axis=1)), sums[:, 1]
        # A system with few ratings may lead by luck.
        best = int(np.where(2 * counts >= counts.max(), means, -np.inf).argmax())
        resamples = draw_resamples(int(self.rated.sum()), seed)

        def score(statistics: np.ndarray) -> Score | None:
            pair = np.stack([statistics, systems[best]])
            return compared(pair, _mean, resamples) if statistics[:, 1].any() else None

        def of(outputs: np.ndarray) -> np.ndarray:
            return _statistics(self._shared[np.arange(len(outputs)), outputs][self.rated])

        results = {}
        for number, (name, result) in enumerate(report.systems.items()):
            without = dict(result.without)
            if chosen_without:
                pair = np.stack([of(chosen_without[number]), of(chosen)])
                if not np.isnan(change := np.subtract(*_mean(pair.sum(axis=1)))):
                    without["rating"] = float(change)
            update = {"rating": score(systems[number]), "without": without}
            results[name] = result.model_copy(update=update)
        selection = report.methods.get("selection", Result())
        selection = selection.model_copy(update={"rating": score(of(chosen))})
        best_rated = list(report.systems)[best]
        return report.model_copy(
            update={
                "systems": results,
                "methods": report.methods | {"selection": selection},
                "best_rated": best_rated,
                "best_system": report.best_system or best_rated,
                "rated_segments": int(self.rated.sum()),
            }
        )


def _statistics(values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.nan_to_num(values), ~np.isnan(values)])


def _mean(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)
