"""Truecasing with Moses' model files: ``best (count/total) other (count) ...``."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines, split_tokens
from nmtsmt.core.output import write_lines
from nmtsmt.text.spacing import JOINER

# Moses also restarts after a colon, which capitalises whatever follows one. Here the case is kept.
_SENTENCE_ENDS = frozenset(".?!")
_DELAYS = frozenset(
    form
    for mark in (*"([\"'¿¡“‘„«", "&quot;", "&apos;", "&#91;", "&#93;")
    for form in (mark, mark + JOINER)
)
_MODEL_LINE = re.compile(r"[^ ]+ \(\d[\d.]*/\d[\d.]*\)(?: [^ ]+ \(\d[\d.]*\))*")
_NOT_A_WORD = re.compile(r"[/\\@_]|\.\w\w")


def _with_starts(line: str) -> Iterator[tuple[str, bool]]:
    """Each token, and whether it stands where a sentence starts."""
    starts = True
    for token in split_tokens(line):
        yield token, starts
        starts = token in _SENTENCE_ENDS or (starts and token in _DELAYS)


def train_truecaser(lines: Iterable[str], out: StrPath) -> None:
    """Count how tokenised ``lines`` write each word when it does not start a sentence."""
    counts = Counter(token for line in lines for token, starts in _with_starts(line) if not starts)
    casings = defaultdict(list)
    for form, count in counts.items():
        if form.lower() != form.upper():
            casings[form.lower()].append((count, form))
    write_lines(out, (_model_line(casings[word]) for word in sorted(casings)))


def _model_line(casings: list[tuple[int, str]]) -> str:
    (most, best), *others = sorted(casings, reverse=True)
    total = sum(count for count, _ in casings)
    return " ".join([f"{best} ({most}/{total})", *(f"{form} ({count})" for count, form in others)])


class Truecaser:
    """Gives the words of tokenised text the case that they have inside a sentence."""

    def __init__(self, path: StrPath) -> None:
        self._best: dict[str, str] = {}
        self._known: set[str] = set()
        for number, line in enumerate(read_lines(path, "utf-8"), 1):
            fields = split_tokens(line)
            if not fields:
                continue
            if not _MODEL_LINE.fullmatch(" ".join(fields)):
                raise InputError(
                    "not a line of a truecasing model",
                    path=path,
                    line=number,
                    remedy="Each line reads like: the (90/100) The (10)",
                )
            self._best[fields[0].lower()] = fields[0]
            self._known.update(fields[::2])

    def apply(self, line: str) -> str:
        """Truecase one tokenised line."""
        return " ".join(
            self._best.get(token.lower(), token) if starts or token not in self._known else token
            for token, starts in _with_starts(line)
        )


def detruecase(line: str) -> str:
    """Capitalise each sentence's first word, unless it is like ``iPhone`` or ``setup.py``."""
    return " ".join(
        token[0].title() + token[1:]
        if starts and token.islower() and not _NOT_A_WORD.search(token)
        else token
        for token, starts in _with_starts(line)
    )
