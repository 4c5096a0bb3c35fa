"""A sentence's terms among its tokens."""

import unicodedata
from itertools import accumulate

from nmtsmt.core.lines import split_tokens
from nmtsmt.text.escape import unescape
from nmtsmt.text.fidelity.terms import terms_of, with_terms
from nmtsmt.text.spacing import JOINER, SPACE
from nmtsmt.text.tokenize import tokenize


def as_tokens(sentence: str, tokens: str, target_language: str) -> str:
    """A sentence's ``tokens``, with those of its terms that are whole tokens, tokenised too."""
    if not (terms := terms_of(sentence)):
        return tokens
    sizes = [len(unescape(token).strip(JOINER + SPACE)) for token in split_tokens(tokens)]
    ends = list(accumulate(sizes))
    if not ends or ends[-1] != _size(sentence):
        return tokens
    own = [(n, end - size, end) for n, (size, end) in enumerate(zip(sizes, ends, strict=True))]
    firsts = {start: number for number, start, end in own if start < end}
    lasts = {end: number for number, start, end in own if start < end}
    found = []
    for term in terms:
        first, last = (
            firsts.get(_size(sentence[: term.start])),
            lasts.get(_size(sentence[: term.end])),
        )
        targets = tuple(filter(None, tokenize(term.targets, target_language)))
        if first is not None and last is not None:
            found.append(term._replace(start=first, end=last + 1, targets=targets))
    return with_terms(tokens, found)


def _size(text: str) -> int:
    return len("".join(unicodedata.normalize("NFC", text).split()))
