"""One set's scored list: cut down to some features and generators, and its choices scored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nmtsmt.core.component import WORDS
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics import Bleu, Chrf, metric_named
from nmtsmt.metrics.statistics import References, check_references
from nmtsmt.selection.merge import check_complete
from nmtsmt.selection.splice import splices

NO_ROW = -1
"""The choice in a segment without candidates. It is scored as an empty translation."""


@dataclass(frozen=True)
class Part:
    """Some ``rows`` of a list, as a list of the ``segments`` that still have any."""

    nbest: NBest
    rows: np.ndarray
    segments: np.ndarray
    whole: int

    def choices(self, own_rows: np.ndarray) -> np.ndarray:
        """A row of the whole list for each of its segments, from one for each segment here."""
        chosen = np.full(self.whole, NO_ROW)
        chosen[self.segments] = self.rows[own_rows]
        return chosen


class Candidates:
    """A list and its raw references. ``tokenize`` is BLEU's tokeniser for raw text.

    The rows of the origin ``spliced`` are the first origin's choice with a span of another's.
    """

    def __init__(
        self,
        nbest: NBest,
        references: References,
        tokenize: str,
        spliced: str | None = None,
        threads: int = 1,
    ) -> None:
        check_references(references, len(nbest))
        check_complete(nbest)
        self.nbest = replace(nbest, values=np.asfortranarray(nbest.values))
        self.metrics = (Bleu(tokenize), Chrf())
        self._references, self._tokenize, self._threads = references, tokenize, threads
        self._spliced = spliced if spliced in nbest.origin_names else None
        self._row_statistics: dict[str, np.ndarray] = {}
        self._output_statistics: dict[int, list[np.ndarray]] = {}

    def row_statistics(self, metric: str) -> np.ndarray:
        """Every row's statistics as tuning sees them."""
        if metric not in self._row_statistics:
            self._row_statistics[metric] = metric_named(metric, self._tokenize).statistics(
                self.nbest, self._references, threads=self._threads, composed=True
            )
        return self._row_statistics[metric]

    def texts(self, rows: Sequence[int]) -> list[str]:
        """The text of some rows."""
        return ["" if row == NO_ROW else self.nbest.texts[row] for row in rows]

    def statistics(self, choices: np.ndarray) -> list[np.ndarray]:
        """For each of ``metrics``, the statistics of a row in each segment."""
        known = self._output_statistics
        keys = np.where(choices == NO_ROW, ~np.arange(len(choices)), choices).tolist()
        if new := [segment for segment, key in enumerate(keys) if key not in known]:
            lists = [[text] for text in self.texts(choices[new].tolist())]
            references = [[lines[segment] for segment in new] for lines in self._references]
            found = [m.statistics(lists, references, threads=self._threads) for m in self.metrics]
            known.update((keys[segment], rows) for segment, *rows in zip(new, *found, strict=True))
        return [np.array(rows) for rows in zip(*map(known.__getitem__, keys), strict=True)]

    def score(self, choices: np.ndarray, metric: str) -> float:
        """The corpus score of a row in each segment."""
        column = [known.name for known in self.metrics].index(metric)
        return self.metrics[column].score(self.statistics(choices)[column].sum(axis=0))

    def usable(self, generators: Collection[str]) -> frozenset[str]:
        """Those of the generators that could work without the rest."""
        kept = frozenset(generators)
        can_splice = self.nbest.origin_names[0] in kept and len(kept) > 2
        return kept if can_splice else kept - {self._spliced}

    def rows_of(self, generators: Collection[str]) -> np.ndarray:
        """Whether each row would be there with only these generators."""
        names = self.nbest.origin_names
        kept = np.array([name in generators for name in names])
        rows = kept[self.nbest.origins]
        if self._spliced in generators and not kept.all():
            rows &= self._donors[:, kept].any(axis=1)
        return rows

    def allowed(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that the checks let win among them."""
        flags, segments = self.nbest.row_flags[rows], self.nbest.row_segments[rows]
        least = np.full(len(self.nbest), np.iinfo(np.int32).max)
        np.minimum.at(least, segments, flags)
        return rows[flags == least[segments]]

    def part(
        self, rows: np.ndarray, features: Collection[str] = (), generators: Sequence[str] = ()
    ) -> Part:
        """The list with only these rows and features. ``generators`` orders its origins."""
        whole = self.nbest
        segments, sizes = np.unique(whole.row_segments[rows], return_counts=True)
        widths = {name: width for name, width in whole.features.items() if name in features}
        columns = [column[rows] for name in widths for column in whole.feature(name).T]
        names = tuple(generators or whole.origin_names)
        numbers = [names.index(name) if name in names else 0 for name in whole.origin_names]
        nbest = replace(
            whole,
            offsets=np.cumsum([0, *sizes.tolist()], dtype=np.int64),
            texts=[whole.texts[row] for row in rows.tolist()],
            features=widths,
            values=np.reshape(columns, (len(columns), len(rows))).T,
            totals=whole.totals[rows],
            origins=np.array(numbers, np.int32)[whole.origins[rows]],
            origin_names=names,
            views={},
            flags=None,
        )
        return Part(nbest, rows, segments, len(whole))

    @cached_property
    def _donors(self) -> np.ndarray:
        """For each row and origin, whether the row can come from that origin."""
        nbest = self.nbest
        words = list(map(str, nbest.views.get(WORDS, nbest.texts)))
        spliced = nbest.origin_names.index(self._spliced)
        donors = nbest.origins[:, None] == np.arange(len(nbest.origin_names))
        donors[:, spliced] = False
        for segment in range(len(nbest)):
            rows = nbest.rows(segment)
            texts, origins = words[rows], nbest.origins[rows].tolist()
            own = [row for row, origin in enumerate(origins) if origin == spliced]
            for donor in set(origins) - {0, spliced} if own else ():
                given = (text for text, by in zip(texts, origins, strict=True) if by == donor)
                possible = set(splices(texts[own[0]], given, limit=1 << 30))
                donors[rows][own, donor] = [texts[row] in possible for row in own]
        return donors
