"""What stands around every generator and selector: spans, layout, checks, terms and memories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nmtsmt.checks.checks import Checks, eligible
from nmtsmt.checks.flags import Flag
from nmtsmt.core.nbest import NBest
from nmtsmt.selection.merge import interleave
from nmtsmt.system.recall import Recalled
from nmtsmt.text.faithful import Keeper, Search, Split
from nmtsmt.text.known.glossary import Glossary
from nmtsmt.text.known.memory import Memory


@dataclass(eq=False)
class Fidelity:
    """With ``whole_lines`` a selector chooses for a line, and otherwise for each sentence.

    Of the ``memories`` the first that has a line counts. ``near_match`` is the least likeness.
    A translation may have the mark that ``symbols`` gives in a symbol's place.
    """

    source_language: str | None = None
    target_language: str | None = None
    protect: Sequence[str] = ()
    checks: bool = True
    whole_lines: bool = False
    glossary: Glossary | None = None
    memories: Sequence[Memory] = ()
    near_match: float | None = None
    symbols: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def keeper(self) -> Keeper:
        languages = self.source_language, self.target_language
        return Keeper(*languages, self.protect, self.glossary, self.symbols)

    @cached_property
    def _checks(self) -> Checks:
        languages = self.source_language, self.target_language
        return Checks(*languages, self.protect, symbols=self.symbols)

    def split(self, lines: Sequence[str], first_id: int, unmended: bool = True) -> Split:
        """The segments that selectors choose for. Lists end in any ``unmended`` near match."""
        splitter = None if self.whole_lines else self.keeper.splitter
        if not self.memories or not lines:
            return Split(lines, first_id, splitter)
        reported = -1 if self.checks else int(Flag.TERM)
        memory = self.memories, self.near_match, unmended
        return Recalled(lines, first_id, splitter, *memory, self._alone, reported)

    def _alone(self, texts: Sequence[str], sources: Sequence[str]) -> np.ndarray:
        """The flags of one translation of each source, even if the checks are off."""
        nbest = NBest.from_lists([[text] for text in texts])
        return self._checks.flags(nbest, sources) | self._term_flags(nbest, sources)

    def _term_flags(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        flags = np.zeros(len(nbest.texts), np.int32)
        for number, source in enumerate(sources) if self.glossary else ():
            if (demands := self.keeper.line_demands(source)).terms:
                texts = nbest.texts[rows := nbest.rows(number)]
                failed = {text: bool(demands.missing(text)) for text in set(texts)}
                flags[rows] = [Flag.TERM * failed[text] for text in texts]
        return flags

    def flagged(self, nbest: NBest, sources: Sequence[str]) -> NBest:
        """The list with the flags of its rows. Terms are checked even if nothing else is."""
        if not self.checks and not self.glossary:
            return nbest
        others = self._checks.flags(nbest, sources) if self.checks else 0
        return replace(nbest, flags=self._term_flags(nbest, sources) | others)

    def generate(
        self, search: Search, further: Search | None, sentences: Sequence[str], first_id: int
    ) -> NBest:
        """A list whose first rows pass the checks, where any row does.

        If ``search`` gives only its best, ``further`` gives the whole list of those that fail.
        """
        found = self.keeper.search(search, sentences, first_id)
        failed = np.flatnonzero(self.flagged(found.firsts(), sentences).row_flags).tolist()
        if not failed:
            return found
        again = [sentences[number] for number in failed]
        lists = self.keeper.search(further, again, first_id) if further else found.pick(failed)
        lists = self._with_terms(further or search, self.flagged(lists, again), again, first_id)
        losers = np.ones(len(lists.texts), bool)
        losers[eligible(lists, lists.row_flags)] = False
        return found.with_segments(failed, lists.take(np.lexsort((losers, lists.row_segments))))

    def _with_terms(
        self, search: Search, lists: NBest, sentences: Sequence[str], first_id: int
    ) -> NBest:
        """Where no row has every term, the missing ones get stand-ins, and then all of them."""
        for everything in (False, True):
            having = np.bincount(lists.row_segments, lists.row_flags & Flag.TERM == 0, len(lists))
            if not (lacking := np.flatnonzero(having == 0).tolist()):
                break
            again, firsts = [sentences[n] for n in lacking], lists.pick(lacking).firsts().texts
            own = zip(map(self.keeper.demands, again), firsts, strict=True)
            held = [demands.terms if everything else demands.missing(text) for demands, text in own]
            found = self.keeper.search(search, again, first_id, held)
            lists = lists.with_segments(lacking, self.flagged(found, again))
        return lists

    def passing(self, merged: NBest, sources: Sequence[str]) -> NBest:
        """The rows that may win, and each generator's own choice, for features and baselines."""
        merged = self.flagged(merged, sources)
        return merged.take(np.union1d(merged.leading_rows(), eligible(merged, merged.row_flags)))

    def least_bad(self, choices: NBest, peers: NBest, sources: Sequence[str]) -> NBest:
        """Each segment's first choice, unless a later one does better in the checks."""
        both = self.flagged(interleave([choices, peers]), sources)
        ranks = np.arange(len(both.texts)) - both.offsets[both.row_segments]
        checked = both.take(np.flatnonzero(ranks < choices.sizes[both.row_segments]))
        return checked.take(eligible(checked, checked.row_flags)).firsts()
