"""Candidates that are written in the wrong script."""

import unicodedata
from functools import lru_cache

import numpy as np
import regex

from nmtsmt.checks.texts import Texts
from nmtsmt.text.fidelity.alphabets import foreign_words

_SAMPLE, _FEWEST_LETTERS = 6, 4


def in_other_script(texts: Texts, source: str | None, target: str | None) -> np.ndarray:
    """Which texts are mostly in scripts of neither the target language nor their source line.

    Without the line, the ``source`` language stands in for it.
    """
    wrong, known = np.zeros(len(texts), bool), target if texts.has_source else source
    foreign = foreign_words(known, target) if known and target else None
    if foreign is None:
        return wrong
    samples = [text[:: len(text) // _SAMPLE + 1] for text in texts.plain]
    strange = {char for char in set("".join(samples)) if _foreign_script(char, foreign)}
    for number in np.flatnonzero(~texts.is_source).tolist() if strange else ():
        if len(strange.intersection(samples[number])) < 2:
            continue
        used = {"", *(_foreign_script(c, foreign) for c in {*texts.plain[texts.source[number]]})}
        letters = sum(_foreign_script(char, foreign) not in used for char in texts.plain[number])
        wrong[number] = letters >= _FEWEST_LETTERS and 2 * letters > texts.counts[number]
    return wrong


@lru_cache(1 << 14)
def _foreign_script(char: str, foreign: regex.Pattern) -> str:
    """Such as CYRILLIC; nothing for a character that is not foreign."""
    base = unicodedata.normalize("NFKD", char)[0]
    return unicodedata.name(base, "").partition(" ")[0] if foreign.match(base) else ""
