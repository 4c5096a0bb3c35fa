"""The decision rule, for one utility or a weighted mixture."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.languages import language_pair
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.metrics.votes import Votes
from nmtsmt.nmt.devices import check_device, check_no_gpu_asked
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.mbr.terms import Term, parse_term
from nmtsmt.selection.mbr.utility import UTILITIES, Batch, Utility, UtilitySettings
from nmtsmt.selection.screening import Languages, checks_for, passing

_log = logging.getLogger(__name__)


def require_source(utilities: Sequence[str]) -> None:
    """Stop if one of the utilities cannot do without the source; no model is loaded."""
    for term in map(parse_term, utilities):
        if UTILITIES.get(term.name).needs_source:
            raise InputError(
                f"the utility {term.name} needs the source text", remedy="Give it with --source."
            )


def reads(utilities: Sequence[str], setting: str) -> bool:
    """Whether one of the utilities has a use for ``tokenize`` or ``device``."""
    return any(setting not in UTILITIES.get(parse_term(u).name).ignores for u in utilities)


def check_settings(utilities: Sequence[str], tokenize_given: bool, device: Device) -> None:
    """Stop at a setting that none of the utilities would follow; no model is loaded."""
    if tokenize_given and not reads(utilities, "tokenize"):
        raise UnusedOptionError("--tokenize", "without the utility bleu")
    if reads(utilities, "device"):
        check_device(device)
    else:
        check_no_gpu_asked(device, "without a neural utility")


class Mbr:
    """Chooses the candidate with the highest mean utility against its own list.

    ``utility`` is ``NAME[:MODEL][=WEIGHT]``, or several of those for their weighted mean.
    Every candidate is a vote, copies too; without ``include_self`` none votes for itself.
    ``aggregate`` scores against one mean reference, and ``centroids`` against that many.
    ``tokenize`` names sacreBLEU's tokeniser for BLEU, and ``device`` is where models run.
    ``languages``, such as "en-ja", serve the checks and choose that tokeniser; otherwise the
    script does. With ``checks``, ``select`` neither chooses a candidate that fails them nor lets
    it vote.

    >>> Mbr("chrf").select([["a cat sat", "the cat sat", "the cat sits"]])
    ['the cat sat']
    """

    def __init__(
        self,
        utility: str | Sequence[str] = "chrf",
        *,
        include_self: bool = True,
        aggregate: bool = False,
        centroids: int | None = None,
        tokenize: str | None = None,
        threads: int | None = None,
        device: Device = "auto",
        languages: Languages = None,
        checks: bool = True,
    ) -> None:
        self._names = [utility] if isinstance(utility, str) else list(utility)
        if not self._names:
            raise InputError("no utility is named", remedy="Try chrf.")
        if centroids is not None and (aggregate or centroids < 1):
            raise InputError(
                "centroids and aggregation exclude each other" if aggregate else "no centroids",
                remedy="Ask for aggregation, or for one or more centroids.",
            )
        check_settings(self._names, tokenize not in (None, "13a"), device)
        by_script = tokenize is None
        if tokenize is None:
            language = language_pair(languages)[1] if reads(self._names, "tokenize") else None
            tokenize = tokenizer_for(language or "")
        self._checks = checks_for(languages, checks, threads or available_cpus())
        settings = UtilitySettings(
            None, include_self, aggregate, centroids, tokenize, threads or available_cpus(), device
        )
        settings = replace(settings, by_script=by_script)
        terms = [parse_term(name) for name in self._names]
        kinds = [UTILITIES.get(term.name) for term in terms]
        approximation = "aggregate" if aggregate else "centroids" if centroids else None
        self._mixture: list[tuple[Term, Utility]] = []
        for term, kind in zip(terms, kinds, strict=True):
            if approximation and approximation not in kind.approximations:
                _log.warning("%s has no use for --%s; it stays exact", term.name, approximation)
            self._mixture.append((term, kind(replace(settings, model=term.model))))

    @property
    def batch_rows(self) -> int:
        """About how many candidates to pass at once, when there are too many for one call."""
        return min(utility.batch_rows for _, utility in self._mixture)

    def select(
        self, candidates: Sequence[Sequence[str]], sources: Sequence[str] | None = None
    ) -> list[str]:
        """Each list's best candidate, as it came: the first of equals, or "" from an empty list."""
        _check_lists(candidates)
        candidates = passing(NBest.from_lists(candidates), sources, self._checks).lists()
        return [
            texts[int(scores.argmax())] if len(texts) else ""
            for texts, scores in zip(candidates, self.scores(candidates, sources), strict=True)
        ]

    def scores(
        self,
        candidates: Sequence[Sequence[str]],
        sources: Sequence[str] | None = None,
        *,
        weights: ArrayLike | None = None,
        first_line: int = 1,
    ) -> list[np.ndarray]:
        """The mean utilities of each list's candidates, none of which is checked.

        ``weights`` has a vote for each candidate, list after list. Messages count segments from
        ``first_line``.
        """
        _check_lists(candidates)
        if sources is None:
            require_source(self._names)
        elif len(sources) != len(candidates):
            raise InputError(f"there are {len(sources)} sources for {len(candidates)} lists")
        votes = Votes.count(candidates, weights)
        batch = Batch(votes, [None] * len(candidates) if sources is None else sources, first_line)
        ends = np.cumsum([len(texts) for texts in candidates], dtype=np.int64)
        total_weight = sum(term.weight for term, _ in self._mixture)
        mixed = np.zeros(len(votes.text_of_row))
        for term, utility in self._mixture if votes.texts else ():
            scores = utility.expected(batch)
            if not (finite := np.isfinite(scores)).all():
                line = first_line + np.searchsorted(ends, finite.argmin(), side="right")
                raise InputError(f"the utility {term.name} is not finite in segment {line}")
            mixed += term.weight / total_weight * scores
        return np.split(mixed, ends)[:-1]


def _check_lists(candidates: Sequence[Sequence[str]]) -> None:
    if any(isinstance(texts, str) for texts in candidates):
        raise InputError("a string is not a list of candidates", remedy="Give a list of lists.")
