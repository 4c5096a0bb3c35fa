"""DrNMT picks one candidate from each list. In two stages, MBR then picks among those."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics import Bleu
from nmtsmt.metrics.statistics import References
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.base import Selector
from nmtsmt.selection.drnmt.settings import LengthUnit, length_unit_for
from nmtsmt.selection.drnmt.weights import FEATURE, ListWeights, tune_weights
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.selection.mbr.stored import Utilities, expected_utilities, load_mbr


def _part(nbest: NBest, rows: np.ndarray) -> NBest:
    """These rows, without the segments that have none of them."""
    part = nbest.take(rows)
    return replace(part, offsets=np.unique(part.offsets))


@dataclass(eq=False)
class DrnmtSelector(Selector):
    """For one list. Its ``weights`` say how much the generator's own score counts."""

    weights: dict[str, ListWeights] | None = None
    length_unit: LengthUnit | None = None
    target_language: str | None = None
    seed: int = 0
    threads: int = 1

    def fit(self, nbest: NBest, sources: Sequence[str], references: References) -> dict[str, Any]:
        tokenizer = tokenizer_for(self.target_language or "")
        metric, unit = Bleu(tokenizer), self.length_unit or length_unit_for(tokenizer)
        statistics = metric.statistics(nbest, references, threads=self.threads, composed=True)
        weights = {}
        for name in nbest.origin_names:
            # A list without rows here gets the weights that suit all the lists together.
            rows = own if len(own := nbest.rows_of(name)) else np.arange(len(nbest.texts))
            found, _ = tune_weights(_part(nbest, rows), statistics[rows], metric, unit, self.seed)
            weights[name] = found.model_dump()
        return {"weights": weights}

    def picks(self, nbest: NBest) -> np.ndarray:
        """A row from each list that has any. A model's score is compared only within its list."""
        picked = [np.zeros(0, np.intp)]
        for name in nbest.origin_names:
            if not self.weights or name not in self.weights:
                cause = f"DrNMT has no weights for the list {name}"
                raise InputError(cause, remedy="Copy the model folder again.")
            if len(rows := nbest.rows_of(name)):
                picked.append(rows[self.weights[name].best_rows(_part(nbest, rows))])
        return np.sort(np.concatenate(picked))

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        return self.picks(nbest).tolist()

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        return nbest.feature(FEATURE)[:, 0]


@dataclass(eq=False)
class TwoStageSelector(DrnmtSelector):
    """MBR among the picks of all lists."""

    utility: Utilities = ("chrf",)
    models: dict[str, Path] | None = None
    device: Device = "auto"

    @cached_property
    def _mbr(self) -> Mbr:
        return load_mbr(
            self.utility, self.models or {}, self.target_language, self.threads, self.device
        )

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        picks = nbest.take(rows := self.picks(nbest))
        return rows[picks.best_rows(expected_utilities(picks, sources, self._mbr))].tolist()

    def oracle(self, nbest: NBest, sources: Sequence[str], references: Sequence[str]) -> list[str]:
        """The pick with the highest utility when the true reference casts the only vote."""
        picks = nbest.take(self.picks(nbest))
        lists = [[*texts, line] for texts, line in zip(picks.lists(), references, strict=True)]
        votes = [vote for texts in lists for vote in [*[0] * (len(texts) - 1), 1]]
        scores = self._mbr.scores(lists, sources, weights=votes, first_line=picks.first_id + 1)
        return [texts[own[:-1].argmax()] for texts, own in zip(lists, scores, strict=True)]

    def credit(self, nbest: NBest, chosen: Sequence[str]) -> Counter[str]:
        """How many outputs came from each list. Lists that picked the same text share it."""
        picks = nbest.take(self.picks(nbest))
        counts: dict[str, float] = dict.fromkeys(picks.origin_names, 0.0)
        for segment, text in enumerate(chosen):
            rows = range(picks.offsets[segment], picks.offsets[segment + 1])
            equal = [row for row in rows if picks.texts[row] == text]
            for row in equal:
                counts[picks.origin_names[picks.origins[row]]] += 1 / len(equal)
        return Counter(counts)
