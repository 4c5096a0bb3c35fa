"""Anyone's tokens as raw text, where no model says how they were made."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import BPE, MOSES, PIECES, RAW, RAW_TEXT, SAMPLE_ROWS, Form, Words, recognize
from nmtsmt.core.lines import StrPath, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.text.spacing import detokenize
from nmtsmt.text.truecase import detruecase


def raw_text(text: str, form: Form, language: str | None) -> str:
    """A text whose subwords are joined already."""
    if form.words is not Words.TOKENS:
        return text
    text = text.removesuffix("</s>")
    return detokenize(detruecase(text) if form.truecased else text, language or form.language)


def raw_rows(nbest: NBest, language: str | None) -> NBest:
    """A list that was read from a file, as raw text if it holds tokens."""
    if not (form := nbest.form) or form.words is not Words.TOKENS:
        return nbest
    raw = {text: raw_text(text, form, language) for text in dict.fromkeys(nbest.texts)}
    return replace(nbest, texts=[raw[text] for text in nbest.texts], form=RAW_TEXT)


def raw_lines(
    path: StrPath, language: str | None, declared: str | None, capitals: bool | None
) -> Iterator[str]:
    """A file of tokens or subwords as raw text, just as the rows of a list would become."""
    lines = read_lines(path)
    first = list(islice(lines, SAMPLE_ROWS))
    if first and re.match(r"\d+ ?\|\|\| ", first[0]):
        remedy = "Convert it with: nmtsmt merge --nbest FILE --lang SRC-TGT"
        raise InputError("it is an n-best list", path=path, line=1, remedy=remedy)
    if declared == RAW:
        raise InputError("raw text needs no detokenising", remedy="Give another --form, or none.")
    # The user has said that these are tokens. Their @@ is joined whether or not it is declared.
    declared = declared or (PIECES if recognize(first).units == PIECES else MOSES)
    form = recognize(first, MOSES if declared == BPE else declared, path)
    if capitals is not None:
        form = form._replace(truecased=capitals)
    return (raw_text(form.joined(line), form, language) for line in chain(first, lines))


def form_beside(lines: Sequence[str], listed: Form | None) -> Form:
    """The form of sources, references or outputs that go with a list of the form ``listed``.

    Beside a raw list they are raw too. Beside tokens, it is enough that they look tokenised.
    """
    if not listed or not (listed.words is Words.TOKENS or listed.units):
        return RAW_TEXT
    if (form := recognize(lines)).looks_tokenized:
        return form._replace(words=Words.TOKENS)
    return Form(Words.RAW, form.units)


def raw_beside(lines: Sequence[str], listed: Form | None, language: str | None) -> Sequence[str]:
    """Such lines as raw text. They are the same object if they are raw already."""
    if (form := form_beside(lines, listed)) == RAW_TEXT:
        return lines
    return [raw_text(form.joined(line), form, language) for line in lines]
