"""A sentence's terms among its tokens."""

import unicodedata
from itertools import accumulate

from nmtsmt.core.lines import split_tokens
from nmtsmt.text.escape import unescape
from nmtsmt.text.fidelity.terms import terms_of, with_terms
from nmtsmt.text.processor import TextPair
from nmtsmt.text.spacing import JOINER, SPACE
from nmtsmt.text.tokenize import tokenize


def as_tokens(sentence: str, tokens: str, text: TextPair) -> str:
    """A sentence's ``tokens``, with those of its terms that are whole tokens, tokenised too."""
    if not (terms := terms_of(sentence)):
        return tokens

    def size_before(end: int) -> int:
        read = text.source.punctuated(sentence[:end])
        return len("".join(unicodedata.normalize("NFC", read).split()))

    sizes = [len(unescape(token).strip(JOINER + SPACE)) for token in split_tokens(tokens)]
    ends = list(accumulate(sizes))
    if not ends or ends[-1] != size_before(len(sentence)):
        return tokens
    own = [(n, end - size, end) for n, (size, end) in enumerate(zip(sizes, ends, strict=True))]
    firsts = {start: number for number, start, end in own if start < end}
    lasts = {end: number for number, start, end in own if start < end}
    found = []
    for term in terms:
        first, last = firsts.get(size_before(term.start)), lasts.get(size_before(term.end))
        targets = tuple(filter(None, tokenize(term.targets, text.target.language)))
        if first is not None and last is not None:
            found.append(term._replace(start=first, end=last + 1, targets=targets))
    return with_terms(tokens, found)
