"""Anyone's tokens as raw text, where no model says how they were made."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import (
    BPE,
    FACTORS,
    MOSES,
    PIECES,
    RAW,
    RAW_TEXT,
    SAMPLE_ROWS,
    Form,
    Words,
    recognize,
)
from nmtsmt.core.languages import base_language
from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.nbest import NBest
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.text.spacing import UNSPACED_LANGUAGES, detokenize
from nmtsmt.text.truecase import detruecase

SAMPLE_LINES = 64
"""No reader's first batch has fewer, so a text gets the same form however it is read."""

_CERTAIN_LINES = 25
_ELIDED = r"(?i)(?<!\S)(?:{}) ’ (?=\w)".format
# What other tokenisers cut, and the usual spacing would leave apart.
_CUT_APART = {
    "en": r"(?i)(?<=\w) ’ (?=(?:s|t|d|m|re|ve|ll)(?!\S))",
    "de": r"(?<=\w) (?:&apos;|['’]) ?(?=s(?!\S))",
    "fr": _ELIDED("[cdjlmnst]|(?:jus|lors|puis|quoi|quel|pres)?qu|aujourd"),
    "it": _ELIDED("[cdlmnstv]|un|(?:a|da|de|ne|su|que)ll|quest|anch|com|cos|dov|senz|tutt"),
    "ca": _ELIDED("[dlmnst]"),
    **dict.fromkeys(UNSPACED_LANGUAGES, r"(?<=\d) (?:\. (?=\d)|, (?=\d{3}(?!\d))|: (?=\d))"),
}


def raw_text(text: str, form: Form, language: str | None, *, foreign: bool = True) -> str:
    """A text whose subwords are joined already. If ``foreign``, any tokeniser may have cut it."""
    if form.words is not Words.TOKENS:
        return text
    text, language = text.removesuffix("</s>"), language or form.language
    text = detruecase(text) if form.truecased else text
    if foreign and (cut := _CUT_APART.get(base_language(language))):
        text = re.sub(cut, lambda match: match[0].replace(" ", ""), text)
    return detokenize(text, language)


def raw_rows(nbest: NBest, language: str | None) -> NBest:
    """A list that was read from a file, as raw text if it holds tokens."""
    if not (form := nbest.form) or form.words is not Words.TOKENS:
        return nbest
    raw = {text: raw_text(text, form, language) for text in dict.fromkeys(nbest.texts)}
    return replace(nbest, texts=[raw[text] for text in nbest.texts], form=RAW_TEXT)


def raw_lines(
    path: StrPath, language: str | None, declared: str | None, capitals: bool | None, foreign: bool
) -> Iterator[str]:
    """A file of tokens or subwords as raw text, just as the rows of a list would become."""
    if (opened := TextFiles()).dataset(path):
        remedy = (
            "Convert it with: nmtsmt mbr --systems FILE --source SRC --form moses --lang SRC-TGT"
        )
        raise InputError("it is a test set or submission in XML or SGML", path=path, remedy=remedy)
    batches = batched(opened.plain_lines(path), SAMPLE_ROWS)
    first = next(batches, [])
    if first and re.match(r"\d+ ?\|\|\| ", first[0]):
        remedy = "Convert it with: nmtsmt merge --nbest FILE --lang SRC-TGT"
        raise InputError("it is an n-best list", path=path, line=1, remedy=remedy)
    if declared == RAW:
        raise InputError("raw text needs no detokenising", remedy="Give another --form, or none.")
    # The user has said that these are tokens. Their @@ is joined whether or not it is declared.
    shown = recognize(first)
    named = declared or (PIECES if shown.units == PIECES and not shown.looks_tokenized else MOSES)
    form = recognize(first, MOSES if named == BPE and shown.units != PIECES else named, path)
    if capitals is not None:
        form = form._replace(truecased=capitals)
    for number, lines in enumerate(chain([first], batches)):
        if declared != PIECES:
            start = number * SAMPLE_ROWS + 1
            form.check_unmixed(lines, path, range(start, start + len(lines)))
        yield from (raw_text(form.joined(t), form, language, foreign=foreign) for t in lines)


def text_form(lines: Sequence[str]) -> Form:
    """What a source, reference or output shows of its form. None has factors."""
    form = recognize(lines, enough=_CERTAIN_LINES)
    return RAW_TEXT if form.units == FACTORS else form


def holds_tokens(listed: Form | None) -> bool:
    """Whether a list of this form is converted, as tokens or subwords."""
    return bool(listed and (listed.words is Words.TOKENS or listed.units))


def form_beside(shown: Form, listed: Form | None) -> Form:
    """How to convert a text that has ``shown`` this form, beside a list of the form ``listed``.

    Beside raw text the signs must be certain. Beside tokens, it is enough that it looks tokenised.
    """
    if shown.words is Words.TOKENS or (shown.looks_tokenized and holds_tokens(listed)):
        return shown._replace(words=Words.TOKENS)
    return Form(Words.RAW, shown.units)


def raw_beside(lines: Sequence[str], listed: Form | None, language: str | None) -> Sequence[str]:
    """Lines beside a list of tokens as raw text. They are the same object if they need nothing."""
    if not holds_tokens(listed) or (form := form_beside(text_form(lines), listed)) == RAW_TEXT:
        return lines
    return [raw_text(form.joined(line), form, language) for line in lines]
