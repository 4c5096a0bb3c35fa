"""Numbers that keep their digits but lose their power of ten or their sign."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import regex

from nmtsmt.checks.texts import Texts

_NUMBER = re.compile(
    r"(?=\d)(0(?=[.,])|\d+(?:,\d\d(?=,\d{3}))?(?:[.,'’٬ \u00a0\u2009\u202f，]\d{3}(?!\d))*)"
    r"(?:[.,٫．](\d+))?"
)
_SEPARATOR = re.compile(r"\D")
_SCALE_CHARACTERS = "十百千万萬亿億兆割折成십백천만억조"
_SCALE_WORDS = r"""(?: mil | mila | mii | bin )\b
    | hundred | hundert | thousand | tausend | tsd | duizend | tus[ei]n | tuhat | tis | tys | tūkst
    | ezer | ribu | juta | nghìn | triệu | tỷ | grand | lakh | crore | [mb]il[ehijlyoó] | tril
    | c[eé]nt | тыс | тис | хил | млн | млрд | трлн | м[иі]л[лиьі] | трил | χιλ | εκατ | δισ
    | ألف | آلاف | هزار | م[ي]?لي | میلی | אלף | מיל | हज | लाख | करोड | मिलियन | अरब
    | พัน | หมื่น | แสน | ล้าน"""
# What may follow a number that is not the whole amount: a scale, a hundredth or further digits.
_SCALE = re.compile(
    rf"""[\s▁-]* (?: [{_SCALE_CHARACTERS}%％‰¢分毛角時点] | [.,:h]? [\s▁]* \d | セント
    | (?: k | m | b | t | p | mn | bn | tn | mio | mrd | mln | mld | md )\b
    | pence | (?:per|por|pour|pro) \s? [cz]i?ent | uhr | {_SCALE_WORDS} )""",
    re.VERBOSE | re.IGNORECASE,
)
_SPELT_SCALE = re.compile(
    rf"""[{_SCALE_CHARACTERS}] | {_SCALE_WORDS}
    | \bce[mn] | \bcien | [chnz]i?ent[oa]s | hundr | honderd | \bst[oaě]\b | сот | ст[оаи]\b""",
    re.VERBOSE | re.IGNORECASE,
)
_DASH_AND_DIGIT = re.compile(r"[-−–－][$€£¥]?\d")
# A dash after a word or a number is a hyphen, or marks a range.
_NEGATIVE = regex.compile(r"(?<![\p{LC}\d\p{Pe}\p{Pd}%.,/]|\d\S?\s)[-−–－][$€£¥]?\d")
_MINUS = re.compile(
    r"[-−–－‑▲△][\s▁$€£¥]*\d|m[ií]nus|\bmeno|moins|negati|below|м[иі]нус|マイナス|零下|[负負]|마이너스",
    re.IGNORECASE,
)


def changed_magnitudes(texts: Texts) -> np.ndarray:
    """Which texts change a number of the source that another text has exactly."""
    wrong = np.zeros(len(texts), bool)
    for source in np.flatnonzero(texts.is_source & (texts.digits > 0)).tolist():
        own = slice(texts.offsets[texts.segment[source]], source)
        line, rows = texts.plain[source], texts.plain[own]
        if _DASH_AND_DIGIT.search(line):
            wrong[own] = _lose_signs(line, rows)
        others = np.flatnonzero(texts.digits[own] != texts.digits[source]).tolist()
        given = _amounts(line) if others else {}
        due = {amount.normalize().as_tuple().digits: amount for amount in given if given[amount]}
        for number in others if due else ():
            amounts = _amounts(rows[number])
            for amount in amounts.keys() - given.keys():
                right = due.get(amount.normalize().as_tuple().digits)
                if right and amounts[amount] and right not in amounts:
                    wrong[own.start + number] |= any(right in _amounts(row) for row in rows)
    return wrong


def spells_a_scale(text: str) -> bool:
    """Whether a text may have a word for hundreds, thousands or more."""
    return bool(_SPELT_SCALE.search(text))


def _amounts(text: str) -> dict[Decimal, bool]:
    """Each number, and whether it has no scale beside it."""
    return {
        Decimal(f"{_SEPARATOR.sub('', match[1])[:99]}.{match[2] or ''}"): not (
            _SCALE.match(text, match.end())
            or (match.start() and text[match.start() - 1] in _SCALE_CHARACTERS)
        )
        for match in _NUMBER.finditer(text)
    }


def _lose_signs(source: str, rows: Sequence[str]) -> list[bool]:
    due = len(_NEGATIVE.findall(source))
    kept = due > 0 and any(len(_NEGATIVE.findall(row)) >= due for row in rows)
    return [kept and len(_MINUS.findall(row)) < due for row in rows]
