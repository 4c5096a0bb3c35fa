"""Which of a unit's labels (language codes, headings or keys) mark the two sides."""

import logging
import re
from collections.abc import Iterable
from functools import lru_cache
from locale import locale_alias
from pathlib import Path

from nmtsmt.core.languages import is_code, same_language, subtags, variety_distance
from nmtsmt.text.corpus.headings import LANGUAGES, ROLES, bare
from nmtsmt.text.corpus.units import Pair

logger = logging.getLogger(__name__)

Sides = tuple[int | None, int | None]
"""The positions of the source and the target."""

_SHORT_CODE = re.compile(r"[a-z]{2,3}(?:[-_](?:[a-z]{2}|\d{3}))*")
_TEXT_OF = re.compile(
    r"(?:(?:text|sentence|segment)[ ._-])?(.*?)(?:[ ._-](?:text|sentence))?", re.S
)
_IN_BRACKETS = re.compile(r"([^()\[\]]*)[(\[]([^()\[\]]+)[)\]]")
_ABOUT_TEXT = re.compile(r"(?:description|definition|notes?|comments?|part of speech)\b")
_MOST_CODES_NAMED = 12


@lru_cache(maxsize=1024)
def by_language(codes: tuple[str, ...], languages: Pair) -> Sides:
    """Match ``ES-es`` to ``es`` and ``pt`` to ``pt-BR``, but not ``pt-PT``. The closest wins."""
    matches = sorted(
        (distance, subtags(code) != subtags(language), position, side)
        for position, code in enumerate(codes)
        for side, language in enumerate(languages)
        if (distance := variety_distance(code, language)) is not None
    )
    chosen: dict[int, int] = {}
    owners: dict[str, int] = {}
    for *_, position, side in matches:
        if owners.setdefault(codes[position], side) == side:
            chosen.setdefault(side, position)
    return chosen.get(0), chosen.get(1)


class LanguageLabels:
    """Matches the codes of one file's units, and warns of what a user would not expect."""

    def __init__(self, path: Path, languages: Pair) -> None:
        self._path, self._languages = path, languages
        self._seen: dict[str, None] = {}
        self._taken: tuple[set[str], set[str]] = set(), set()

    def sides(self, codes: tuple[str, ...]) -> Sides:
        """As ``by_language``."""
        codes = tuple(code.lower() for code in codes)
        if len(self._seen) < _MOST_CODES_NAMED:
            self._seen.update(dict.fromkeys(codes))
        sides = by_language(codes, self._languages)
        for taken, position in zip(self._taken, sides, strict=True):
            if position is not None:
                taken.add(codes[position])
        return sides

    def warn(self) -> None:
        """Name a language that is missing, varieties that were mixed, and a choice among them."""
        path, unused = self._path, self._seen.keys() - self._taken[0] - self._taken[1]
        for language, taken in zip(self._languages, self._taken, strict=True):
            if self._seen and not taken:
                found = ", ".join(filter(None, self._seen)) or "not marked"
                logger.warning("%s has no %s text; its languages are %s", path, language, found)
            elif len(taken) > 1:
                mixed = ", ".join(sorted(taken))
                logger.warning("%s: %s were all taken as %s", path, mixed, language)
            elif taken:
                warn_of_choice(path, min(taken), language, unused)


def warn_of_choice(path: Path, code: str, language: str, unused: Iterable[str]) -> None:
    """Say that ``code`` was taken, if ``language`` could also have meant one of the others."""
    plain = len(subtags(language)) == 1
    rivals = ", ".join(
        other
        for other in sorted(unused)
        if variety_distance(other, language) is not None
        or (plain and same_language(other, language))
    )
    if rivals and variety_distance(code, language):
        warning = "%s: %s was taken as %s, and not %s. Name the variety to choose another"
        logger.warning(warning, path, code, language, rivals)


def warn_of_headings(path: Path, headings: Iterable[str], languages: Pair) -> None:
    """Warn if two headings name the languages and others name varieties of them."""
    labels = LanguageLabels(path, languages)
    if None not in labels.sides(tuple(map(language_of, headings))):
        labels.warn()


def language_in_name(path: Path, languages: Pair) -> str | None:
    """The code in ``pt_BR.po`` or ``messages.de.xlf``. Three letters are more often a word."""
    for part in reversed(path.name.split(".")[:-1]):
        wanted = any(same_language(part, language) for language in languages)
        if wanted or (len(subtags(part)[0]) == 2 and is_code(part)):
            return part
    return None


def by_heading(headings: tuple[str, ...], languages: Pair, names: Pair | None) -> Sides:
    """Find the sides by the given ``names``, or else by language or as source and target."""
    plain = [heading.strip().casefold() for heading in headings]
    if names:
        return _position(plain, {names[0].casefold()}), _position(plain, {names[1].casefold()})
    codes = ("" if _ABOUT_TEXT.match(heading) else language_of(heading) for heading in plain)
    sides = by_language(tuple(codes), languages)
    if None not in sides:
        return sides
    plain = list(map(bare, plain))
    roles = _position(plain, ROLES[0]), _position(plain, ROLES[1])
    return roles if None not in roles or sides == (None, None) else sides


def _position(headings: list[str], wanted: set[str]) -> int | None:
    return next((index for index, heading in enumerate(headings) if heading in wanted), None)


def language_of(heading: str) -> str:
    """The code in a heading such as ``pt-BR``, ``Portuguese``, ``text_pt`` or ``Target (pt)``."""
    heading = heading.strip().lower()
    if bracketed := _IN_BRACKETS.fullmatch(heading):
        name, detail = map(language_of, bracketed.groups())
        return detail if not name or same_language(name, detail) else name
    inner = _TEXT_OF.fullmatch(heading)
    if inner and (_SHORT_CODE.fullmatch(inner[1]) or is_code(inner[1])):
        return inner[1]
    if own := LANGUAGES.get(bare(heading)):
        return own
    return locale_alias.get(heading, "").partition("_")[0] if heading.isalpha() else ""
