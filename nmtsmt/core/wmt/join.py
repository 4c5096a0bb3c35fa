"""Texts of test sets side by side, by document and segment id, and plain files in their order."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, count_on
from nmtsmt.core.wmt.model import Key, Pick, Role

_SAME_SET = "Give files that were made for the same test set."


class Join:
    """The segments that a command works on: with references, only those that WMT scores.

    The first of ``picks`` sets the order, so the source comes first and the systems last.
    """

    def __init__(self, picks: Sequence[tuple[Pick, Role]], scored: bool) -> None:
        self.notes: list[tuple[int, str]] = []
        """What was left out or filled in, each with its logging level."""
        self._picks, (self.first, first_role) = picks, picks[0]
        self._references = [pick for pick, role in picks if role == "reference"]
        leading = (pick for pick, role in picks if role == first_role)
        listed = list(dict.fromkeys(key for pick in leading for key in _keys_of(pick)))
        self._check(listed)
        narrowing = [pick for pick, _ in picks if pick.collections]
        chosen = [key for key in listed if all(pick.admits(key) for pick in narrowing)]
        if first_role == "source":  # It may be a reference that covers only some documents.
            chosen = [key for key in chosen if key in self.first.text.entries]
        general = self._without_test_suites(chosen) if scored else chosen
        self.keys = self._with_references(general) if self._references else general
        if not self.keys:
            cause = f"none of its segments {'has a reference' if chosen else 'is picked'}"
            raise InputError(cause, path=self.first.dataset.path, remedy=_SAME_SET)
        # Each holds the next, so a file's length tells which of them it was made for.
        self._stages = {len(keys): keys for keys in (listed, chosen, general, self.keys)}

    @property
    def remedy(self) -> str:
        """For a plain file or list of another length."""
        suites = sum(map(self.first.dataset.in_test_suite, self.keys))
        also = f" Without references, test suites count too, and they have {suites:,}." * bool(
            suites
        )
        return f"Translate each segment, in the test set's order.{also}"

    def positions(self, length: int) -> list[int] | None:
        """Where the segments lie in a plain file or list of this length, if it can be one of it."""
        if length not in self._stages:
            return None
        kept = set(self.keys)
        return [number for number, key in enumerate(self._stages[length]) if key in kept]

    def plain(self, lines: Iterator[str], path: StrPath) -> list[str]:
        """The lines of a plain file that belong to the segments."""
        self._check_order(path)
        read = list(islice(lines, max(self._stages)))
        length = count_on(len(read), lines)
        if length != len(read) or (positions := self.positions(len(read))) is None:
            used = f", of which {len(self.keys)} are used" if len(self._stages) > 1 else ""
            raise InputError(
                f"it has {length} lines, and {self.first.dataset.path} has "
                f"{max(self._stages)} segments{used}",
                path=path,
                remedy=self.remedy,
            )
        return [read[position] for position in positions]

    def column(self, pick: Pick, role: Role) -> list[str | None]:
        """A text's lines. Only a system may lack some, and then only whole documents."""
        entries, path = pick.text.entries, pick.dataset.path
        if role == "reference":
            return self._reference(pick)
        documents = {key.document for key in entries}
        for key in self.keys:
            if key not in entries and key.document in documents:
                cause = f"its {pick.text.role} {pick.text.name} lacks {key}"
                raise InputError(cause, path=path, remedy=_SAME_SET)
        return [entries[key].text if key in entries else None for key in self.keys]

    def _reference(self, pick: Pick) -> list[str | None]:
        """A repeated reference adds no match, whereas an empty one would count as a length."""
        if lacking := sum(not _translates(pick, key) for key in self.keys):
            self._note(
                logging.INFO,
                pick,
                f"the reference {pick.text.name} lacks {lacking:,} of the segments, "
                "where another takes its place",
            )
        order = [pick, *self._references]
        return [next(p for p in order if _translates(p, k)).text.entries[k].text for k in self.keys]

    def _check(self, listed: list[Key]) -> None:
        known, documents = set(listed), {key.document for key in listed}
        first = self.first.dataset
        for dataset in dict.fromkeys(pick.dataset for pick, _ in self._picks):
            if first.documents.keys().isdisjoint(dataset.documents):
                cause = f"it has no document id in common with {first.path}"
                raise InputError(cause, path=dataset.path, remedy=_SAME_SET)
        for pick, _ in self._picks:
            unknown = [key for key in pick.text.entries if key not in known]
            for key in unknown:
                if key.document in documents:
                    path, line = pick.dataset.path, pick.text.entries[key].line
                    cause = f"{key} is not in {first.path}"
                    raise InputError(cause, path=path, line=line, remedy=_SAME_SET)
            if extra := [key for key in unknown if not pick.dataset.in_test_suite(key)]:
                self._left_out(logging.WARNING, pick, extra, f"are not in {first.path}")

    def _check_order(self, plain: StrPath) -> None:
        """A source or reference has the order that was translated. Submissions get sorted."""
        if self._picks[0][1] != "system":
            return
        for pick, _ in self._picks:
            own = list(_keys_of(pick))
            if own != list(filter(set(own).__contains__, self._stages[max(self._stages)])):
                raise InputError(
                    f"its lines cannot be placed, as the documents of {pick.dataset.path} are "
                    "in another order than the first system's",
                    path=plain,
                    remedy="Give the test set as the source.",
                )

    def _without_test_suites(self, keys: list[Key]) -> list[Key]:
        datasets = {pick.dataset for pick, _ in self._picks}
        suites = [key for key in keys if any(dataset.in_test_suite(key) for dataset in datasets)]
        if len(suites) in (0, len(keys)):
            return keys
        self._left_out(logging.INFO, self.first, suites, "belong to test suites")
        return _without(keys, suites)

    def _with_references(self, keys: list[Key]) -> list[Key]:
        lacking = [k for k in keys if not any(_translates(pick, k) for pick in self._references)]
        if lacking:
            self._left_out(logging.WARNING, self._references[0], lacking, "have no reference")
        return _without(keys, lacking)

    def _left_out(self, level: int, pick: Pick, keys: list[Key], reason: str) -> None:
        first = keys[0].document
        self._note(
            level, pick, f"segments that {reason} are left out: {len(keys):,}, first in {first}"
        )

    def _note(self, level: int, pick: Pick, message: str) -> None:
        path = pick.dataset.path
        self.notes.append((level, f"{'standard input' if str(path) == '-' else path}: {message}"))


def _keys_of(pick: Pick) -> Iterator[Key]:
    """A file with a source lists every segment there, whatever this text has."""
    return iter([*pick.dataset.having("source"), pick.text][0].entries)


def _translates(pick: Pick, key: Key) -> bool:
    """sacreBLEU takes an empty reference for none in XML, and for a blank line in SGML."""
    entry = pick.text.entries.get(key)
    return entry is not None and bool(entry.text or pick.dataset.format != "xml")


def _without(keys: list[Key], others: list[Key]) -> list[Key]:
    unwanted = set(others)
    return [key for key in keys if key not in unwanted]
