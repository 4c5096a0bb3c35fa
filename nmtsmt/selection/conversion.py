"""Bringing lists, and the texts beside them, to one form before anything compares them."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from nmtsmt.core.errors import InputError
from nmtsmt.core.forms import (
    BPE,
    MIXED_REMEDY,
    PIECES,
    RAW,
    RAW_TEXT,
    Form,
    Words,
    check_form_name,
    recognize,
)
from nmtsmt.core.lines import StrPath
from nmtsmt.core.nbest import NBest
from nmtsmt.core.segments import Segment
from nmtsmt.text.raw import SAMPLE_LINES, form_beside, holds_tokens, raw_rows, raw_text, text_form

logger = logging.getLogger(__name__)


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
            if name in named:
                raise InputError(f"--form names {name} twice", remedy="Name each file once.")
            if name not in names:
                cause = f"--form names {name}, but no file is called {name}"
                raise InputError(cause, remedy=f"Use one of these names: {', '.join(names)}.")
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
            raise InputError("it has both raw and tokenised rows", path=name, remedy=MIXED_REMEDY)
        if form.words is Words.DOUBTFUL and raw:
            cause = f"it may be tokenised, and is to be compared with raw text from {raw[0]}"
            raise InputError(cause, path=name, remedy=_remedy(form))
    for name, form in lists.items():
        if form.words is Words.DOUBTFUL:
            logger.warning(
                "%s may be tokenised, and is taken as it stands. %s", name, _remedy(form)
            )


def _remedy(form: Form) -> str:
    return (
        f"Say what it holds, with --form moses or --form {PIECES if form.units == PIECES else RAW}."
    )


def report(forms: Mapping[str, Form]) -> None:
    """Say in one line which of these files are converted."""
    names = {BPE: "BPE units", PIECES: "pieces"}
    kinds = {p: names.get(f.units or "", "tokens") for p, f in forms.items() if holds_tokens(f)}
    if kinds:
        logger.info("Converted to raw text: %s", ", ".join(f"{p} ({k})" for p, k in kinds.items()))


def form_checked(blocks: Iterable[NBest], path: StrPath, say: bool = True) -> Iterator[NBest]:
    """The blocks of a list that is read by itself. With ``say``, any conversion is reported."""
    for number, block in enumerate(blocks):
        if block.form and not number:
            check_forms({str(path): block.form})
            report({str(path): block.form} if say else {})
        yield block


@dataclass
class BesideRaw:
    """Converts a raw list's source or reference, block by block, if it is certainly not raw."""

    path: StrPath
    language: str | None
    _form: Form | None = None

    def __call__(self, lines: Sequence[str], listed: Form | None) -> list[str]:
        """The next lines, which go with a block of the form ``listed``."""
        if self._form is None and listed == RAW_TEXT:
            self._form = form_beside(text_form(lines[:SAMPLE_LINES]), listed)
            report({str(self.path): self._form})
        form = self._form or RAW_TEXT
        return [raw_text(form.joined(line), form, self.language) for line in lines]


@dataclass
class Converter:
    """Makes one command's lists raw, block by block, and its other files if they are tokens too.

    ``lists`` has each list's file. ``texts`` has those of the source, references and outputs, with
    any declared forms. With ``keep_tokens`` or without lists, nothing is detokenised unless some
    file is raw.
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
            self.form = self._settle(lists, segments[:SAMPLE_LINES])
        self._check_unmixed(segments)
        if any(form != RAW_TEXT for form in self._text_forms):
            segments = list(map(self._raw_segment, segments))
        if self.form.words is Words.TOKENS:
            return dict(lists), segments
        return {name: raw_rows(part, self.languages[1]) for name, part in lists.items()}, segments

    def _settle(self, parts: Mapping[str, NBest], segments: Sequence[Segment]) -> Form:
        lists = {self.lists[name]: part.form for name, part in parts.items() if part.form}
        tokens = [form for form in lists.values() if form.words is Words.TOKENS]
        doubtful = [form for form in lists.values() if form.words is Words.DOUBTFUL]
        listed = next(iter(tokens or (form for form in lists.values() if form.units)), None)
        paths, shown = [path for path, _ in self.texts], []
        for (path, declared), lines in zip(self.texts, _columns(segments), strict=False):
            own = recognize(lines, declared, path) if declared else text_form(lines)
            self._text_forms.append(own if declared else form_beside(own, listed))
            shown.append(own)
        start = int(bool(segments) and segments[0].source is not None)
        targets = dict(zip(paths[start:], shown[start:], strict=False))
        everything = [*lists.values(), *targets.values()]
        declared_outputs = any(declared for _, declared in self.texts)
        if not declared_outputs and all(form.words is not Words.RAW for form in everything):
            alone = not lists and all(form.words is not Words.RAW for form in shown)
            if self.keep_tokens or alone or (doubtful and not tokens):
                self._text_forms = [Form(Words.RAW, form.units) for form in shown]
                if self.keep_tokens and any(form.words is Words.TOKENS for form in everything):
                    return Form(Words.TOKENS)
                if self.keep_tokens and doubtful:
                    return doubtful[0]
        converted = dict(zip(paths, self._text_forms, strict=False))
        check_forms(lists, targets)
        report(lists | converted)
        return doubtful[0] if doubtful else RAW_TEXT

    def _check_unmixed(self, segments: Sequence[Segment]) -> None:
        """No source or reference can be declared, so one stops only if it would lose spaces."""
        first_output = len(self.texts) - len(segments[0].outputs) if segments else 0
        files = zip(self.texts, self._text_forms, _columns(segments), strict=False)
        for number, ((path, declared), form, lines) in enumerate(files):
            if declared not in (RAW, PIECES) and (number >= first_output or form.units == PIECES):
                form.check_unmixed(lines, path)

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


def _columns(segments: Sequence[Segment]) -> Iterator[list[str]]:
    return (list(filter(None, column)) for column in zip(*map(_texts, segments), strict=True))


def _texts(segment: Segment) -> list[str | None]:
    source = [] if segment.source is None else [segment.source]
    return [*source, *segment.references, *segment.outputs]
