"""Lines as sentences, where a translation memory knows some of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.selection.merge import interleave
from nmtsmt.text.faithful import Split
from nmtsmt.text.fidelity.layout import Layout, Splitter
from nmtsmt.text.known.memory import Match, Memory, exact_in, nearest_in
from nmtsmt.text.known.mending import mended

ORIGIN, LIKENESS = "memory", "likeness"

Check = Callable[[Sequence[str], Sequence[str]], np.ndarray]
"""The flags of some translations, given their sources too."""


class Recalled(Split):
    """What the memory has goes to the generators as a blank, and is filled in at the end.

    The source of a match that is at least so ``near`` follows the sentences, since mending needs
    its translation. ``check`` decides what is used, and ``reported`` has the flags that count.
    """

    def __init__(
        self,
        lines: Sequence[str],
        first_id: int,
        splitter: Splitter | None,
        memories: Sequence[Memory],
        near: float | None,
        unmended: bool,
        check: Check,
        reported: int,
    ) -> None:
        self._lines, self._check, self._reported = lines, check, reported
        self._unmended = unmended
        self._memories, self._whole = memories, _exact(memories, lines)
        self._stored = [(n, lines[n], text) for n, text in self._whole.items()]
        """Each exact match that wins outright: its text's number, its source and its target."""
        unknown = ["" if n in self._whole else line for n, line in enumerate(lines)]
        super().__init__(unknown, first_id, splitter)
        self._sources = sources = [text for chunk, _ in self.chunks for text in chunk]
        self._parts = self._passing(_exact(memories, sources)) if splitter else {}
        sentences = ["" if n in self._parts else text for n, text in enumerate(sources)]
        self._near: dict[int, Match] = {}
        for number, text in enumerate(sentences) if near is not None else ():
            if text and (match := nearest_in(memories, text)) and match.likeness >= (near or 0):
                self._near[number] = match
        self._again: dict[int, int] = {}
        """The segment that translates a sentence's match."""
        for number, match in self._near.items():
            own = splitter.split(match.source).sentences if splitter else []
            if len(own) == 1 and own[0]:
                self._again[number] = len(sentences)
                sentences += own
        self._cut(sentences)
        self._splitter = splitter

    def _laid_out(self, lines: Sequence[str], splitter: Splitter) -> list[Layout]:
        """Each line of a text that has several is looked up too, unless a span runs over them."""
        layouts = super()._laid_out(lines, splitter)
        for number, text in enumerate(lines):
            if "\n" in text and (known := _exact(self._memories, own := text.split("\n"))):
                apart = list(map(splitter.split, own))
                if [s for one in apart for s in one.sentences if s] == layouts[number].sentences:
                    layouts[number] = _Lines([known.get(n, one) for n, one in enumerate(apart)])
                    self._stored += [(number, own[n], target) for n, target in known.items()]
        return layouts

    @property
    def answered(self) -> NBest | None:
        if len(self._whole) < len(self._lines):
            return None
        return NBest.from_lists([[""]] * len(self._lines), origin=ORIGIN, first_id=self._first_id)

    def _passing(self, texts: dict[int, str]) -> dict[int, str]:
        flags = self._check(list(texts.values()), [self._sources[number] for number in texts])
        return dict(compress(texts.items(), flags == 0))

    def _mended(self, nbest: NBest) -> dict[int, str]:
        firsts, texts = nbest.firsts(), {}
        for number, other in self._again.items():
            match, old, new = self._near[number], firsts.texts[other], firsts.texts[number]
            if self._splitter and not firsts.row_flags[other]:
                old = self._splitter.split(match.source).join([old])
                texts[number] = mended(match, self._sources[number], old, new) or ""
        return self._passing({number: text for number, text in texts.items() if text})

    def ranked(self, lists: Iterable[NBest], size: int) -> NBest:
        """A mended match comes first. The match as it is stored is only ever a list's last row."""
        nbest = self.take(lists)
        mends = self._mended(nbest)
        leading = {n: (1.0, text) for n, text in self._parts.items()}
        leading |= {own.start: (1.0, "") for n, own in enumerate(self.segments) if n in self._whole}
        blank = np.isin(nbest.row_segments, list(leading))
        leading |= {n: (self._near[n].likeness, text) for n, text in mends.items()}
        shown = self._near if self._unmended and size > 1 else {}
        last = {n: (match.likeness, match.target) for n, match in shown.items()}
        rows: list[int] = []
        for n, texts in enumerate(nbest.lists()):
            first = leading.get(n, (0, None))[1]
            own = [row for row, text in enumerate(texts, nbest.offsets[n]) if text != first]
            rows += own[: max(size - (n in leading) - (n in last), 0)]
        kept = nbest.with_feature(LIKENESS, np.zeros(len(blank))).take(
            np.array([row for row in rows if not blank[row]], np.int64)
        )
        return interleave([_rows(leading, nbest), kept, _rows(last, nbest)])

    def join_rows(self, nbest: NBest, picks: Sequence[Sequence[Sequence[int]]]) -> NBest:
        joined = super().join_rows(_filled(nbest, self._parts), picks)
        return _filled(joined, self._whole)

    def flagged(self, lines: NBest) -> NBest:
        flags = np.zeros(len(lines), np.int32)
        if self._stored:
            numbers, sources, texts = map(list, zip(*self._stored, strict=True))
            np.bitwise_or.at(flags, numbers, self._check(texts, sources) & self._reported)
        return replace(lines, flags=lines.row_flags | flags[lines.row_segments])


class _Lines(Layout):
    """A text of several lines, of which some are translated already."""

    def __init__(self, lines: Sequence[str | Layout]) -> None:
        self._lines = lines
        unknown = (line for line in lines if isinstance(line, Layout))
        self.sentences = [sentence for line in unknown for sentence in line.sentences] or [""]

    def join(self, translations: Sequence[str]) -> str:
        rest = iter(translations)
        return "\n".join(
            line if isinstance(line, str) else line.join(list(islice(rest, len(line.sentences))))
            for line in self._lines
        )


def _exact(memories: Sequence[Memory], texts: Sequence[str]) -> dict[int, str]:
    return {n: found for n, text in enumerate(texts) if (found := exact_in(memories, text))}


def _filled(nbest: NBest, known: dict[int, str]) -> NBest:
    return replace(nbest, texts=list(map(known.get, nbest.row_segments.tolist(), nbest.texts)))


def _rows(found: dict[int, tuple[float, str]], beside: NBest) -> NBest:
    """A list with these likenesses and texts, each with the total of its segment's best row."""
    numbers = sorted(found)
    return NBest.from_lists(
        [[found[n][1]] if n in found else [] for n in range(len(beside))],
        features={LIKENESS: 1},
        values=[found[n][0] for n in numbers],
        totals=beside.totals[beside.offsets[numbers]],
        origin=ORIGIN,
        first_id=beside.first_id,
    )
