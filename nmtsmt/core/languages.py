"""Language codes as people write them: ``pt``, ``pt-BR``, ``PT_br``, ``por_Latn``."""

import re
from functools import cache
from locale import locale_alias

from nmtsmt.core.errors import InputError

_CODE = re.compile(r"[a-z]{2,3}([_-][a-z0-9]+)*(@[a-z]+)?", re.IGNORECASE | re.ASCII)
_AS_IN_THE_STANDARD = re.compile(r"[a-z]{2,3}(_\w+|-[A-Z]\w+|-\d{3})*")
_LONGEST_PAIR = 100
# People name their files so, and do not mean Sardinian, Tagbanwa or Lishan Didan.
_NO_LANGUAGES = ("src", "tgt", "trg")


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
