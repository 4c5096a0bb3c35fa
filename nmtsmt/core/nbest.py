"""The one structure between generators, features, tuning and selection."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.forms import Form
from nmtsmt.core.lines import several


@dataclass(frozen=True, eq=False)
class NBest:
    """Candidate translations of consecutive segments, stored by column.

    Segment ``first_id + i`` owns rows ``offsets[i]:offsets[i + 1]``, in its generator's order.
    ``features`` gives each feature's name and number of columns in ``values``, where NaN means
    that a row has no such score. Row ``r`` came from ``origin_names[origins[r]]``, which gave it
    the overall score ``totals[r]``. A ``merged`` list writes its origins to files even when it
    has only one, as a block of a longer list may. ``views`` has the rows in other forms, such as
    the tokens that a generator made; None where a row has not been given that form. ``flags``
    has the checks that each row fails, as a mask, if any were made. ``form`` says whether the
    texts are raw or tokens, if that is known, as it is for a list from a file.
    """

    offsets: np.ndarray
    texts: Sequence[str]
    features: Mapping[str, int]
    values: np.ndarray
    totals: np.ndarray
    origins: np.ndarray
    origin_names: tuple[str, ...]
    first_id: int = 0
    merged: bool = False
    views: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    flags: np.ndarray | None = None
    form: Form | None = None

    def __post_init__(self) -> None:
        rows = len(self.texts)
        columns = (self.totals, self.origins, self.row_flags, *self.views.values())
        if rows != self.offsets[-1] or any(len(column) != rows for column in columns):
            raise ValueError("the columns of an NBest must have one entry per row")
        if self.values.shape != (rows, sum(self.features.values())):
            raise ValueError(f"values of shape {self.values.shape} do not fit {self.features}")

    @classmethod
    def from_lists(
        cls,
        lists: Sequence[Sequence[str]],
        *,
        features: Mapping[str, int] | None = None,
        values: ArrayLike = (),
        totals: ArrayLike | None = None,
        origin: str = "system",
        first_id: int = 0,
    ) -> Self:
        """Build one generator's list from each segment's texts and a row of values per text."""
        texts = [text for segment in lists for text in several(segment, "candidates")]
        features = dict(features or {})
        return cls(
            offsets=np.cumsum([0, *map(len, lists)], dtype=np.int64),
            texts=texts,
            features=features,
            values=np.asarray(values, np.float64).reshape(len(texts), sum(features.values())),
            totals=np.zeros(len(texts)) if totals is None else np.asarray(totals, np.float64),
            origins=np.zeros(len(texts), np.int32),
            origin_names=(origin,),
            first_id=first_id,
        )

    @classmethod
    def concatenate(cls, blocks: Iterable[Self]) -> Self:
        """Join consecutive blocks of one list. Features that a block lacks are missing there."""
        parts = list(blocks) or [cls.from_lists([])]
        features = {name: width for part in parts for name, width in part.features.items()}
        names = tuple(dict.fromkeys(name for part in parts for name in part.origin_names))
        ends = np.cumsum([len(part.texts) for part in parts])
        values = np.empty((ends[-1], sum(features.values())))
        for part, end in zip(parts, ends, strict=True):
            values[end - len(part.texts) : end] = part.matrix(features)
        checked = any(part.flags is not None for part in parts)
        return cls(
            offsets=np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)])),
            texts=[text for part in parts for text in part.texts],
            features=features,
            values=values,
            totals=np.concatenate([part.totals for part in parts]),
            origins=np.concatenate([part._origins_among(names) for part in parts]),
            origin_names=names,
            first_id=parts[0].first_id,
            merged=any(part.merged for part in parts),
            views={
                view: [text for part in parts for text in part.view(view)]
                for view in dict.fromkeys(view for part in parts for view in part.views)
            },
            flags=np.concatenate([part.row_flags for part in parts]) if checked else None,
            form=next((part.form for part in parts if part.form), None),
        )

    def __len__(self) -> int:
        """The number of segments."""
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows in each segment."""
        return np.diff(self.offsets)

    @property
    def row_segments(self) -> np.ndarray:
        """Each row's segment, counted from this block's first."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def row_flags(self) -> np.ndarray:
        """``flags``, in which a row that was not checked passes."""
        return np.zeros(len(self.texts), np.int32) if self.flags is None else self.flags

    def rows(self, segment: int) -> slice:
        """The rows of a segment, counted from this block's first."""
        return slice(int(self.offsets[segment]), int(self.offsets[segment + 1]))

    def lists(self) -> list[Sequence[str]]:
        """Each segment's texts."""
        return [self.texts[self.rows(segment)] for segment in range(len(self))]

    def view(self, name: str) -> Sequence[str | None]:
        """Each row in another form, as far as that is known."""
        return self.views.get(name) or [None] * len(self.texts)

    def rows_of(self, *origins: str) -> np.ndarray:
        """The rows that came from these lists."""
        return np.flatnonzero(np.isin(self.origin_names, origins)[self.origins])

    def leading_rows(self, among: np.ndarray | None = None) -> np.ndarray:
        """Each origin's first row in each segment, of all rows or of some."""
        rows = np.arange(len(self.texts)) if among is None else among
        lists = self.row_segments * len(self.origin_names) + self.origins
        return rows[np.unique(lists[rows], return_index=True)[1]]

    def ordered_as(self, names: Sequence[str]) -> Self:
        """A copy whose origins start with these, in that order."""
        order = tuple(dict.fromkeys([*names, *self.origin_names]))
        return replace(self, origins=self._origins_among(order), origin_names=order)

    def _origins_among(self, names: Sequence[str]) -> np.ndarray:
        """Each row's origin as a position in ``names``."""
        return np.array([names.index(name) for name in self.origin_names], np.int32)[self.origins]

    def by_distinct_text(self, score: Callable[[list[list[str]]], ArrayLike]) -> np.ndarray:
        """A value for each row, from a function that sees a segment's equal texts only once."""
        distinct = [list(dict.fromkeys(texts)) for texts in self.lists()]
        pairs = ((segment, text) for segment, texts in enumerate(distinct) for text in texts)
        index = {pair: number for number, pair in enumerate(pairs)}
        rows = [index[pair] for pair in zip(self.row_segments.tolist(), self.texts, strict=True)]
        return np.asarray(score(distinct), np.float64)[rows]

    def feature(self, name: str) -> np.ndarray:
        """The columns of one feature."""
        start = 0
        for other, width in self.features.items():
            if other == name:
                return self.values[:, start : start + width]
            start += width
        raise KeyError(name)

    def matrix(self, features: Mapping[str, int]) -> np.ndarray:
        """The columns of ``features`` in that order, NaN for those that this list lacks."""
        rows = len(self.texts)
        columns = [
            self.feature(name) if name in self.features else np.full((rows, width), np.nan)
            for name, width in features.items()
        ]
        return np.hstack([np.empty((rows, 0)), *columns])

    def with_feature(self, name: str, values: np.ndarray) -> Self:
        """A copy with one more feature, which replaces any of the same name."""
        columns = values[:, None] if values.ndim == 1 else values
        kept = {other: width for other, width in self.features.items() if other != name}
        return replace(
            self,
            features={**kept, name: columns.shape[1]},
            values=np.hstack([self.matrix(kept), columns]),
        )

    def take(self, rows: np.ndarray) -> Self:
        """A copy with only ``rows``, in that order; they must keep the segments in order."""
        sizes, listed = np.bincount(self.row_segments[rows], minlength=len(self)), rows.tolist()
        return replace(
            self,
            offsets=np.cumsum([0, *sizes], dtype=np.int64),
            texts=[self.texts[row] for row in listed],
            values=self.values[rows],
            totals=self.totals[rows],
            origins=self.origins[rows],
            views={name: [view[row] for row in listed] for name, view in self.views.items()},
            flags=None if self.flags is None else self.flags[rows],
        )

    def firsts(self) -> Self:
        """A copy with only each segment's first row."""
        return self.take(self.offsets[:-1])

    def pick(self, segments: Sequence[int]) -> Self:
        """A list of only these segments, in that order."""
        rows = [row for n in segments for row in range(self.offsets[n], self.offsets[n + 1])]
        offsets = np.cumsum([0, *self.sizes[list(segments)]], dtype=np.int64)
        return replace(self.take(np.array(rows, np.int64)), offsets=offsets)

    def with_segments(self, segments: Sequence[int], others: Self) -> Self:
        """A copy in which these segments have the rows of those of ``others``."""
        order = np.arange(len(self))
        order[list(segments)] = len(self) + np.arange(len(others))
        return self.concatenate([self, others]).pick(order.tolist())

    def with_only(self, features: Iterable[str]) -> Self:
        """A copy with only these features."""
        kept = {name: self.features[name] for name in features}
        return replace(self, features=kept, values=self.matrix(kept))

    def block(self, start: int, stop: int) -> Self:
        """The segments from ``start`` to ``stop``, counted from this block's first."""
        offsets = self.offsets[min(start, len(self)) : stop + 1]
        rows = slice(int(offsets[0]), int(offsets[-1]))
        return replace(
            self,
            offsets=offsets - offsets[0],
            texts=self.texts[rows],
            values=self.values[rows],
            totals=self.totals[rows],
            origins=self.origins[rows],
            first_id=self.first_id + start,
            views={name: view[rows] for name, view in self.views.items()},
            flags=None if self.flags is None else self.flags[rows],
        )

    def within(self, ids: range) -> Self:
        """The segments with these ids, of which there may be none."""
        start, stop = (max(end - self.first_id, 0) for end in (ids.start, ids.stop))
        return self.block(start, stop)

    def best_rows(self, scores: np.ndarray) -> np.ndarray:
        """The row with the highest score in each segment; ties go to the earliest."""
        if not self.sizes.all():
            raise ValueError("a segment without candidates has no best row")
        starts = self.offsets[:-1]
        scores = np.where(np.isnan(scores), -np.inf, scores)
        best = np.flatnonzero(scores == np.repeat(np.maximum.reduceat(scores, starts), self.sizes))
        return best[np.searchsorted(best, starts)]
