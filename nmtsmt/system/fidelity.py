"""What stands around every generator and selector: spans, layout and checks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nmtsmt.checks.checks import Checks, eligible
from nmtsmt.core.nbest import NBest
from nmtsmt.selection.merge import interleave
from nmtsmt.text.faithful import Keeper, Search, Split


@dataclass(eq=False)
class Fidelity:
    """With ``whole_lines`` a selector chooses for a line, and otherwise for each sentence."""

    source_language: str | None = None
    target_language: str | None = None
    protect: Sequence[str] = ()
    checks: bool = True
    whole_lines: bool = False

    @cached_property
    def keeper(self) -> Keeper:
        return Keeper(self.source_language, self.target_language, self.protect)

    @cached_property
    def _checks(self) -> Checks:
        return Checks(self.source_language, self.target_language, self.protect)

    def split(self, lines: Sequence[str], first_id: int) -> Split:
        """The segments that selectors choose for."""
        return Split(lines, first_id, None if self.whole_lines else self.keeper.splitter)

    def flagged(self, nbest: NBest, sources: Sequence[str]) -> NBest:
        """The list with the flags of its rows."""
        return replace(nbest, flags=self._checks.flags(nbest, sources)) if self.checks else nbest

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
        lists = self.flagged(lists, again)
        losers = np.ones(len(lists.texts), bool)
        losers[eligible(lists, lists.row_flags)] = False
        return found.with_segments(failed, lists.take(np.lexsort((losers, lists.row_segments))))

    def passing(self, merged: NBest, sources: Sequence[str]) -> NBest:
        """The rows that may win, and each generator's own choice, for features and baselines."""
        merged = self.flagged(merged, sources)
        lists = merged.row_segments * len(merged.origin_names) + merged.origins
        own = np.unique(lists, return_index=True)[1]
        return merged.take(np.union1d(own, eligible(merged, merged.row_flags)))

    def least_bad(self, choices: NBest, peers: NBest, sources: Sequence[str]) -> NBest:
        """Each segment's first choice, unless a later one does better in the checks."""
        both = self.flagged(interleave([choices, peers]), sources)
        ranks = np.arange(len(both.texts)) - both.offsets[both.row_segments]
        checked = both.take(np.flatnonzero(ranks < choices.sizes[both.row_segments]))
        return checked.take(eligible(checked, checked.row_flags)).firsts()
