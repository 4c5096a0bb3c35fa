"""Telling from its script that a text has no spaces between its words."""

import re
from collections.abc import Sequence

_KANA, _HAN = "\u3040-\u30ff", "\u3400-\u9fff"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer.
KANA_OR_HAN = f"[{_KANA}{_HAN}]"
UNSPACED_LETTER = f"[{_KANA}{_HAN}{_SOUTHEAST_ASIAN}]"
_TEXTS_SAMPLED = 200


def unspaced_language(texts: Sequence[str]) -> str | None:
    """``ja``, ``zh`` or, for another such script, ``und``. None if the words are spaced."""
    text = "\n".join(texts[:: len(texts) // _TEXTS_SAMPLED + 1])
    if max(text, default="") < "\u0e00":
        return None
    kana, han, others = (len(re.findall(f"[{s}]", text)) for s in (_KANA, _HAN, _SOUTHEAST_ASIAN))
    letters, gaps = kana + han + others, len(re.findall(f"(?<={UNSPACED_LETTER}) ", text))
    # Text that has been segmented has a space after every second to fifth letter.
    if 4 * letters < len("".join(text.split())) or 8 * gaps > letters:
        return None
    return "und" if 2 * others > letters else "ja" if 10 * kana > letters else "zh"
