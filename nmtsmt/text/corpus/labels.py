"""Which of a unit's labels (language codes, headings or keys) mark the two sides."""

import re
import unicodedata
from functools import lru_cache
from locale import locale_alias

from nmtsmt.core.languages import subtags
from nmtsmt.text.corpus.units import Pair

Sides = tuple[int | None, int | None]
"""The positions of the source and the target."""

_ROLES = (
    {"source", "src", "sourcetext", "srctext", "original"},
    {"target", "tgt", "trg", "targettext", "tgttext", "translation", "reference", "ref"},
)
_CODE = re.compile(r"[a-z]{2,3}(?:[-_](?:[a-z]{2}|\d{3}|hans|hant|latn|cyrl|arab))*")
_TEXT_OF = re.compile(
    r"(?:(?:text|sentence|segment)[ ._-])?(.*?)(?:[ ._-](?:text|sentence))?", re.S
)
_OWN_NAMES = {
    "español": "es",
    "português": "pt",
    "français": "fr",
    "italiano": "it",
    "català": "ca",
    "galego": "gl",
    "nederlands": "nl",
    "polski": "pl",
    "русский": "ru",
    "日本語": "ja",
    "中文": "zh",
    "한국어": "ko",
    "türkçe": "tr",
    "svenska": "sv",
    "čeština": "cs",
}
_IN_BRACKETS = re.compile(r"[^()]*\(([^()]+)\)")


@lru_cache(maxsize=1024)
def by_language(codes: tuple[str, ...], languages: Pair) -> Sides:
    """Match ``ES-es`` to ``es`` and ``pt`` to ``pt-BR``, but not ``pt-PT``. The closest wins."""
    matches = sorted(
        (distance, position, side)
        for position, code in enumerate(codes)
        for side, language in enumerate(languages)
        if (distance := _distance(code, language)) is not None
    )
    chosen: dict[int, int] = {}
    owners: dict[str, int] = {}
    for _, position, side in matches:
        if owners.setdefault(codes[position], side) == side:
            chosen.setdefault(side, position)
    return chosen.get(0), chosen.get(1)


def _distance(code: str, language: str) -> int | None:
    shorter, longer = sorted((subtags(code), subtags(language)), key=len)
    if shorter[0] == longer[0] and set(shorter) <= set(longer):
        return len(longer) - len(shorter)
    return None


def by_heading(headings: tuple[str, ...], languages: Pair, names: Pair | None) -> Sides:
    """Find the sides by the given ``names``, or else by language or as source and target."""
    plain = [heading.strip().casefold() for heading in headings]
    if names:
        return _position(plain, {names[0].casefold()}), _position(plain, {names[1].casefold()})
    sides = by_language(tuple(map(language_of, plain)), languages)
    if None not in sides:
        return sides
    plain = [re.sub(r"[\s_-]", "", heading) for heading in plain]
    roles = _position(plain, _ROLES[0]), _position(plain, _ROLES[1])
    return roles if None not in roles or sides == (None, None) else sides


def _position(headings: list[str], wanted: set[str]) -> int | None:
    return next((index for index, heading in enumerate(headings) if heading in wanted), None)


def language_of(heading: str) -> str:
    """The code in a heading such as ``pt-BR``, ``Portuguese``, ``text_pt`` or ``Target (pt)``."""
    heading = heading.strip().lower()
    if bracketed := _IN_BRACKETS.fullmatch(heading):
        return language_of(heading.partition("(")[0]) or language_of(bracketed[1])
    if (inner := _TEXT_OF.fullmatch(heading)) and _CODE.fullmatch(inner[1]):
        return inner[1]
    if own := _OWN_NAMES.get(unicodedata.normalize("NFC", heading)):
        return own
    return locale_alias.get(heading, "").partition("_")[0] if heading.isalpha() else ""
