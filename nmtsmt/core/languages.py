"""Language codes as people write them: ``pt``, ``pt-BR``, ``PT_br``, ``por_Latn``."""

import re
from functools import cache, lru_cache
from locale import locale_alias
from typing import NamedTuple

from nmtsmt.core.errors import InputError

_CODE = re.compile(r"[a-z]{2,3}([_-][a-z0-9]+)*(@[a-z]+)?", re.IGNORECASE | re.ASCII)
_AS_IN_THE_STANDARD = re.compile(r"[a-z]{2,3}(_\w+|-[A-Z]\w+|-\d{3})*")
_LONGEST_PAIR = 100
# People name their files so, and do not mean Sardinian, Tagbanwa or Lishan Didan.
_NO_LANGUAGES = ("src", "tgt", "trg")
# gettext's and .NET's names for scripts.
_SCRIPT_NAMES = {"latin": "latn", "cyrillic": "cyrl", "chs": "hans", "cht": "hant"}


def split_pair(pair: str) -> tuple[str, str]:
    """The two codes of ``pt-BR-en``, ``en-zh-cn`` or ``eng_Latn-zho_Hans``, as written."""
    dashes = [match.start() for match in re.finditer("-", pair) if len(pair) <= _LONGEST_PAIR]
    cuts = [(pair[:dash], pair[dash + 1 :]) for dash in dashes]
    cuts = [cut for cut in cuts if all(map(_CODE.fullmatch, cut))]
    for fits in (_is_valid, _AS_IN_THE_STANDARD.fullmatch, _is_usual):
        if len(cuts) > 1:
            cuts = [cut for cut in cuts if all(map(fits, cut))] or cuts
    if not cuts:
        remedy = "Write it as SRC-TGT, such as en-ja."
        raise InputError(f"{pair!r} is not a pair of languages", remedy=remedy)
    if len(cuts) > 1:
        plain = ("-".join(code.replace("-", "_") for code in cut) for cut in cuts)
        raise InputError(f"{pair!r} has several readings", remedy=f"Write {' or '.join(plain)}.")
    return cuts[0]


def language_pair(
    languages: str | tuple[str | None, str | None] | None,
) -> tuple[str | None, str | None]:
    """The two codes, either of which may be unknown."""
    return split_pair(languages) if isinstance(languages, str) else languages or (None, None)


def one_or_pair(text: str) -> tuple[str, ...]:
    """One code, such as ``pt-BR`` or ``pt-br``, or the two of a pair, such as ``es-pt``."""
    if not _CODE.fullmatch(text) or len(text) > _LONGEST_PAIR:
        raise InputError(f"{text!r} is not a language code", remedy="Write it like pt or zh-TW.")
    single = _is_valid(text) and (_AS_IN_THE_STANDARD.fullmatch(text) or _is_usual(text))
    return (text,) if single or "-" not in text else split_pair(text)


def _is_valid(code: str) -> bool:
    from langcodes import tag_is_valid

    # A second language would pass as an "extended language subtag".
    others = subtags(code)[1:]
    return tag_is_valid(code) and not any(len(tag) == 3 and tag.isalpha() for tag in others)


def _is_usual(code: str) -> bool:
    """Whether the language is at home in its region: ``pt-br`` is, and ``en-pt`` is not."""
    regions = (tag for tag in subtags(code)[1:] if len(tag) == 2)
    return all(f"{base_language(code)}_{region}" in locale_alias for region in regions)


def subtags(code: str) -> list[str]:
    """``["pt", "br"]`` for ``pt-BR`` or ``PT_br``."""
    return re.split("[-_@]", code.strip().lower())


@cache
def base_language(code: str) -> str:
    """``pt`` for ``pt-BR``, ``PT_br`` or ``por_Latn``."""
    if not re.fullmatch("[a-z]{3}", language := subtags(code)[0]) or language in _NO_LANGUAGES:
        return language
    from langcodes import Language

    return Language.get(language).prefer_macrolanguage().language or language


class _Variety(NamedTuple):
    """What a code means. Where it names no script or region, they are CLDR's likely ones."""

    language: str
    script: str | None = None
    region: str | None = None
    details: frozenset[str] = frozenset()
    """The region and the variants that the code itself names."""


@lru_cache(maxsize=1024)
def _variety(code: str) -> _Variety:
    from langcodes import Language

    first, *rest = _standard_subtags(code)
    unknown = _Variety(first, details=frozenset(rest))
    if first in (*_NO_LANGUAGES, "und") or not _CODE.fullmatch(first):
        return unknown
    try:
        stated = Language.get("-".join([first, *rest])).prefer_macrolanguage()
    except ValueError:
        return unknown
    likely = stated.maximize()
    details = (stated.territory, *(stated.extlangs or ()), *(stated.variants or ()), stated.private)
    # Files that are labelled Norwegian hold Bokmål.
    language = "nb" if stated.language == "no" else stated.language or first
    return _Variety(language, likely.script, likely.territory, frozenset(filter(None, details)))


def same_language(code: str, other: str) -> bool:
    """Whether two codes differ at most in spelling, script, region and variant."""
    return _variety(code).language == _variety(other).language


def variety_distance(code: str, other: str) -> int | None:
    """How far apart two codes are, from 0, or None if text in one cannot stand for the other.

    The language and the script must agree, so ``zh`` matches ``zh-CN`` and not ``zh-TW``. A region
    or variant may be left out on one side; then the language's main region is the closest.
    """
    one, two = _variety(code), _variety(other)
    if (one.language, one.script) != (two.language, two.script):
        return None
    if not (one.details <= two.details or two.details <= one.details):
        return None
    return 2 * len(one.details ^ two.details) + (one.region != two.region)


def is_code(text: str) -> bool:
    """Whether this is a registered code, in any spelling, such as ``spa`` or ``sr@latin``."""
    return bool(_CODE.fullmatch(text)) and _is_valid("-".join(_standard_subtags(text)))


@cache
def english_name(code: str) -> str | None:
    """``Portuguese (Brazil)`` for ``pt-BR``, from IANA's registry. None for an unknown code."""
    from langcodes import Language
    from langcodes.registry_parser import parse_registry

    if base_language(code) in (*_NO_LANGUAGES, "und") or not is_code(code):
        return None
    tags = Language.get("-".join(_standard_subtags(code)))
    wanted = [("language", tags.language), ("script", tags.script), ("region", tags.territory)]
    wanted += [("variant", variant) for variant in tags.variants or ()]
    names = {(e["Type"], e.get("Subtag")): e["Description"][0] for e in parse_registry()}
    if wanted[0] not in names:
        return None
    language, *details = (names[tag] for tag in wanted if tag[1] and tag in names)
    return f"{language} ({', '.join(details)})" if details else language


def _standard_subtags(code: str) -> list[str]:
    """``["sr", "latn", "rs"]`` for the locale ``sr_RS.UTF-8@latin``."""
    first, *rest = subtags(re.sub(r"\.[\w-]+", "", code[:_LONGEST_PAIR]))
    scripts = [_SCRIPT_NAMES[tag] for tag in rest if tag in _SCRIPT_NAMES]
    return [first, *scripts, *(tag for tag in rest if tag not in _SCRIPT_NAMES)]
