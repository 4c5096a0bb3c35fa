"""Bringing lists, and the texts beside them, to one form before anything compares them."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import RAW_TEXT, Form, Words, check_form_name, recognize
from nmtsmt.core.lines import StrPath
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.text.raw import form_beside, raw_rows, raw_text

logger = logging.getLogger(__name__)

_REMEDY = "Say what it holds, with --form moses or --form raw."
_SAMPLE_SEGMENTS = 64
"""No reader's first batch has fewer, so a text gets the same form however it is read."""


def declared_forms(
    arguments: Sequence[str], lists: Sequence[str], systems: Sequence[str]
) -> list[str | None]:
    """What ``--form`` says of each of these lists, and then of each system.

    It has one form for all lists, one for each in order, or ``NAME=FORM`` for any of them.
    """
    names = [*lists, *systems]
    if all("=" in argument for argument in arguments):
        named: dict[str, str] = {}
        for name, _, form in (argument.rpartition("=") for argument in arguments):
            if name in named or name not in names:
                fault = "twice" if name in named else f"and the files are {', '.join(names)}"
                raise InputError(f"--form names {name}, {fault}", remedy="Name each file once.")
            named[name] = check_form_name(form)
        return list(map(named.get, names))
    forms = list(map(check_form_name, arguments))
    if len(forms) == 1:
        forms *= len(lists or systems)
    if len(forms) not in (len(lists), len(names)):
        raise InputError(
            f"--form has {len(forms)} values for {len(lists or systems)} files",
            remedy="Give one for all lists, one for each in order, or NAME=FORM.",
        )
    return [*forms, *[None] * (len(names) - len(forms))]


def check_forms(lists: Mapping[str, Form], texts: Mapping[str, Form] | None = None) -> None:
    """Stop if a list may be tokens, and would then be compared with raw text."""
    raw = [name for name, form in lists.items() if form.words in (Words.RAW, Words.TOKENS)]
    raw += [name for name, form in (texts or {}).items() if form.words is Words.RAW]
    for name, form in lists.items():
        if form.words is Words.MIXED:
            remedy = "Give each system's own list. Or say how to read all rows, with --form."
            raise InputError("it has both raw and tokenised rows", path=name, remedy=remedy)
        if form.words is Words.DOUBTFUL and raw:
            cause = f"it may be tokenised, and is to be compared with raw text from {raw[0]}"
            raise InputError(cause, path=name, remedy=_REMEDY)
    for name in (name for name, form in lists.items() if form.words is Words.DOUBTFUL):
        logger.warning("%s may be tokenised, and is taken as it stands. %s", name, _REMEDY)


def form_checked(blocks: Iterable[NBest], path: StrPath) -> Iterator[NBest]:
    """The blocks of a list that is read by itself."""
    for number, block in enumerate(blocks):
        if block.form and not number:
            check_forms({str(path): block.form})
        yield block


@dataclass
class Converter:
    """Makes one command's lists raw, block by block, and its other files if they are tokens too.

    ``lists`` has each list's file. ``texts`` has those of the source, references and outputs, with
    any declared forms. With ``keep_tokens``, nothing is detokenised unless some file is raw.
    """

    lists: Mapping[str, str]
    texts: Sequence[tuple[str, str | None]]
    languages: tuple[str | None, str | None]
    keep_tokens: bool
    form: Form | None = field(default=None, init=False)
    """That of the result, once the first block has settled it."""
    _text_forms: list[Form] = field(default_factory=list, init=False)

    def convert(
        self, lists: Mapping[str, NBest], segments: list[Segment]
    ) -> tuple[dict[str, NBest], list[Segment]]:
        """The same segments' lists and texts."""
        if self.form is None:
            self.form = self._settle(lists, segments[:_SAMPLE_SEGMENTS])
        if self.form.words is Words.TOKENS:
            return dict(lists), segments
        if any(form != RAW_TEXT for form in self._text_forms):
            segments = list(map(self._raw_segment, segments))
        return {name: raw_rows(part, self.languages[1]) for name, part in lists.items()}, segments

    def _settle(self, parts: Mapping[str, NBest], segments: Sequence[Segment]) -> Form:
        lists = {self.lists[name]: part.form for name, part in parts.items() if part.form}
        tokens = [form for form in lists.values() if form.words is Words.TOKENS]
        doubtful = [form for form in lists.values() if form.words is Words.DOUBTFUL]
        listed = next(iter(tokens or (form for form in lists.values() if form.units)), None)
        targets, columns = {}, zip(*map(_texts, segments), strict=True)
        for number, ((path, declared), column) in enumerate(zip(self.texts, columns, strict=False)):
            lines = list(filter(None, column))
            own = recognize(lines, declared, path) if declared or tokens or doubtful else RAW_TEXT
            self._text_forms.append(own if declared else form_beside(lines, listed))
            if number or segments[0].source is None:
                targets[path] = own
        everything = [*lists.values(), *targets.values()]
        unconverted = all(form.words is not Words.RAW for form in everything)
        declared_outputs = any(declared for _, declared in self.texts)
        if self.keep_tokens and (tokens or doubtful) and unconverted and not declared_outputs:
            return Form(Words.TOKENS) if tokens else doubtful[0]
        check_forms(lists, targets)
        return doubtful[0] if doubtful else RAW_TEXT

    def _raw_segment(self, segment: Segment) -> Segment:
        start = int(segment.source is not None)
        languages = [self.languages[0]] * start + [self.languages[1]] * len(self._text_forms)
        texts = [
            text and raw_text(form.joined(text), form, language)
            for text, form, language in zip(
                _texts(segment), self._text_forms, languages, strict=False
            )
        ]
        stop = start + len(segment.references)
        return replace(
            segment,
            source=texts[0] if start else None,
            references=tuple(map(str, texts[start:stop])),
            outputs=tuple(texts[stop:]),
        )


def _texts(segment: Segment) -> list[str | None]:
    source = [] if segment.source is None else [segment.source]
    return [*source, *segment.references, *segment.outputs]
