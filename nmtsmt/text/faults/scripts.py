"""The script that a language's text is certain to show. Languages with a choice are left out."""

from collections.abc import Sequence

import regex

from nmtsmt.core.languages import subtags

_LANGUAGES = {
    "Latin": "af ca cs cy da de en eo es et eu fi fr ga gl hr hu id is it lt lv mt nb nl nn no pl "
    "pt ro sk sl sq sv sw tl tr vi cat ces dan deu eng est fin fra hun ind ita lit nld pol por ron "
    "spa swe tur vie",
    "Cyrillic": "be bg mk ru uk bel bul mkd rus ukr",
    "Arabic": "ar fa ps ur ara arb fas pes pus urd",
    "Devanagari": "hi mr ne hin mar nep",
    "Han": "zh yue cmn zho",
    "Kana": "ja jpn",
    "Hangul": "ko kor",
    "Armenian": "hy hye",
    "Bengali": "bn ben",
    "Ethiopic": "am ti amh tir",
    "Georgian": "ka kat",
    "Greek": "el ell",
    "Gujarati": "gu guj",
    "Hebrew": "he yi heb yid",
    "Kannada": "kn kan",
    "Khmer": "km khm",
    "Lao": "lo lao",
    "Malayalam": "ml mal",
    "Myanmar": "my mya",
    "Sinhala": "si sin",
    "Tamil": "ta tam",
    "Telugu": "te tel",
    "Thai": "th tha",
}
_SCRIPTS = {code: script for script, codes in _LANGUAGES.items() for code in codes.split()}
_FEWEST_LETTERS, _LEAST_SHARE = 50, 0.05


def missing_script(lines: Sequence[str], language: str) -> str | None:
    """The script of ``language``, if the lines have next to none of it."""
    base, *others = subtags(language)
    script = _SCRIPTS.get(base)
    if script is None or (script != "Latin" and {"latn", "latin"}.intersection(others)):
        return None
    text = "".join(lines)
    pattern = r"[\p{Hiragana}\p{Katakana}]+" if script == "Kana" else rf"\p{{{script}}}+"
    letters, own = (sum(map(len, regex.findall(p, text))) for p in (r"\p{L}+", pattern))
    return script if letters >= _FEWEST_LETTERS and own < _LEAST_SHARE * letters else None
