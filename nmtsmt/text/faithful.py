"""Lists for raw lines from a search that is fit only for short sentences of plain words."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from nmtsmt.core.nbest import NBest
from nmtsmt.text.fidelity.layout import Layout, Splitter
from nmtsmt.text.fidelity.spans import SpanFinder
from nmtsmt.text.fidelity.stand_ins import Masked, mask
from nmtsmt.text.fidelity.terms import Demands, Term
from nmtsmt.text.known.glossary import Glossary

Search = Callable[[Sequence[str], int], NBest]
"""From raw sentences, and the number of lines before them, to their lists of raw text."""

_CHUNK_SENTENCES = 400


class Keeper:
    """Keeps the layout and spans of one pair of languages, a user's ``patterns``, and terms.

    A search may write the mark that ``symbols`` gives in a symbol's place.
    """

    def __init__(
        self,
        source_language: str | None,
        target_language: str | None,
        patterns: Sequence[str] = (),
        glossary: Glossary | None = None,
        symbols: Mapping[str, str] | None = None,
    ) -> None:
        self._symbols = symbols or {}
        self._finder = finder = SpanFinder(source_language, target_language, patterns)

        @lru_cache(4 * _CHUNK_SENTENCES)
        def demands(sentence: str) -> Demands:
            return glossary.demands(sentence, finder.find(sentence)) if glossary else Demands()

        self.demands: Callable[[str], Demands] = demands
        """The terms of a sentence, as the splitter gives it."""
        self.splitter = Splitter(finder, source_language, target_language, demands)

    def line_demands(self, line: str) -> Demands:
        """The terms of all of a line's sentences."""
        own = list(map(self.demands, self.splitter.split(line).sentences))
        return Demands([t for one in own for t in one.terms], [s for one in own for s in one.spans])

    def spans(self, text: str) -> list[str]:
        """The protected parts of a text, in order."""
        return [text[span.start : span.end] for span in self._finder.find(text)]

    def search(
        self,
        search: Search,
        sentences: Sequence[str],
        first_id: int,
        held: Sequence[Sequence[Term]] = (),
    ) -> NBest:
        """The search sees stand-ins, and each of its rows gets the spans back.

        A sentence whose best row loses a stand-in or a number is tried again with stricter ones.
        The search is told of terms, but for those of each sentence that are ``held`` as spans.
        """

        def masked_sentence(number: int, strict: bool = False) -> Masked:
            terms, own = self.demands(sentences[number]).terms, held[number] if held else ()
            return mask(sentences[number], self._finder, strict=strict, terms=terms, held=own)

        masks = list(map(masked_sentence, range(len(sentences))))
        found = search([masked.text for masked in masks], first_id)
        firsts = enumerate(zip(masks, found.firsts().texts, strict=True))
        if lost := [n for n, (masked, text) in firsts if not masked.is_kept(text, self._symbols)]:
            for number in lost:
                masks[number] = masked_sentence(number, strict=True)
            found = found.with_segments(lost, search([masks[n].text for n in lost], first_id))
        texts: list[str] = []
        for masked, rows in zip(masks, found.lists(), strict=True):
            whole = {row: masked.restore(row) for row in set(rows)}
            texts += [whole[row] for row in rows]
        same = [new == old for new, old in zip(texts, found.texts, strict=True)]
        views = {
            name: [row if valid else None for row, valid in zip(rows, same, strict=True)]
            for name, rows in found.views.items()
        }
        restored = replace(found, texts=texts, views=views)
        cased = map(self._cased, sentences, restored.lists())
        return replace(restored, texts=[text for rows in cased for text in rows])

    def _cased(self, sentence: str, rows: Sequence[str]) -> Sequence[str]:
        """Rows start as the sentence does, so that they are scored as they will be printed."""
        if (demands := self.demands(sentence)).terms:
            rows = list(map(demands.respelt, rows))
        if not sentence.lstrip("¿¡\"'([“«")[:1].islower():
            return rows
        layout = self.splitter.split(sentence)
        return [layout.join([row]) for row in rows] if layout.sentences == [sentence] else rows


class Split:
    """Lines as chunks of sentences, of a bounded size. Without a splitter, they stay whole."""

    def __init__(self, lines: Sequence[str], first_id: int, splitter: Splitter | None) -> None:
        self._layouts = self._laid_out(lines, splitter) if splitter else None
        self._first_id = first_id
        sentences = list(lines)
        if self._layouts:
            sentences = [sentence for layout in self._layouts for sentence in layout.sentences]
        self._cut(sentences)

    def _laid_out(self, lines: Sequence[str], splitter: Splitter) -> list[Layout]:
        return list(map(splitter.split, lines))

    def _cut(self, sentences: list[str]) -> None:
        count = -(-len(sentences) // _CHUNK_SENTENCES) if self._layouts else 1
        bounds = [len(sentences) * number // count for number in range(count + 1)]
        self.chunks = [(sentences[a:b], self._first_id + a) for a, b in pairwise(bounds)]
        """Each with the id that its list is to start at."""

    @property
    def answered(self) -> NBest | None:
        """A list to give to ``output``, if nothing has to be translated."""
        return None

    def apply(self, search: Search) -> NBest:
        """The lines' list, from a search of each chunk."""
        return self.join(search(*chunk) for chunk in self.chunks)

    def take(self, lists: Iterable[NBest]) -> NBest:
        """The sentences' list, from the next few of a stream of chunks."""
        return NBest.concatenate(islice(lists, len(self.chunks)))

    def join(self, lists: Iterable[NBest]) -> NBest:
        """The lines' list. Each origin's row of rank r is made of its sentences' rows of rank r."""
        nbest = self.take(lists)
        return self.join_rows(nbest, [list(_by_origin(nbest, own)) for own in self.segments])

    def output(self, lists: Iterable[NBest], size: int = 1) -> NBest:
        """Up to ``size`` rows for each line, from the sentences' lists, which are in order."""
        ranked = self.ranked(lists, size)
        rows = [range(start, stop) for start, stop in pairwise(ranked.offsets.tolist())]
        picks = [list(by_rank(rows[own.start : own.stop]))[:size] for own in self.segments]
        return self.flagged(self.join_rows(ranked, picks))

    def ranked(self, lists: Iterable[NBest], size: int) -> NBest:
        """The sentences' rows that ``output`` joins."""
        return self.take(lists)

    def flagged(self, lines: NBest) -> NBest:
        """The joined list, with any flags that only a whole line can have."""
        return lines

    @property
    def segments(self) -> list[range]:
        """The numbers of each line's sentences."""
        if self._layouts is None:
            return [range(number, number + 1) for number in range(len(self.chunks[0][0]))]
        bounds = np.cumsum([0, *(len(layout.sentences) for layout in self._layouts)]).tolist()
        return [range(start, stop) for start, stop in pairwise(bounds)]

    def join_rows(self, nbest: NBest, picks: Sequence[Sequence[Sequence[int]]]) -> NBest:
        """For each line some rows, each made of a row for each sentence. Their scores add up."""
        groups = [group for own in picks for group in own]
        if not groups:
            return replace(nbest, first_id=self._first_id)
        rows = np.array([row for group in groups for row in group])
        starts = np.cumsum([0, *map(len, groups[:-1])])
        texts = [nbest.texts[group[0]] for group in groups]
        if self._layouts:
            texts = [
                layout.join([nbest.texts[row] for row in group])
                for layout, own in zip(self._layouts, picks, strict=True)
                for group in own
            ]
        return replace(
            nbest,
            offsets=np.cumsum([0, *map(len, picks)]),
            texts=texts,
            values=np.add.reduceat(nbest.values[rows], starts),
            totals=np.add.reduceat(nbest.totals[rows], starts),
            origins=nbest.origins[rows[starts]],
            first_id=self._first_id,
            views={name: [_joined(v, g) for g in groups] for name, v in nbest.views.items()},
            flags=np.bitwise_or.reduceat(nbest.row_flags[rows], starts),
        )


def by_rank(lists: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """The first of each list, then the second, and so on. A short list repeats its last."""
    for rank in range(max(map(len, lists))):
        yield [rows[min(rank, len(rows) - 1)] for rows in lists]


def _by_origin(nbest: NBest, segments: range) -> Iterator[list[int]]:
    rows = [np.arange(nbest.offsets[number], nbest.offsets[number + 1]) for number in segments]
    if len(rows) == 1:
        yield from ([row] for row in rows[0].tolist())
        return
    for origin in dict.fromkeys(nbest.origins[rows[0]].tolist()):
        yield from by_rank([own[nbest.origins[own] == origin].tolist() or [own[0]] for own in rows])


def _joined(view: Sequence[str | None], rows: Sequence[int]) -> str | None:
    parts = [view[row] for row in rows]
    return None if None in parts else " ".join(filter(None, parts))
