"""Getting a translation that its file can take, in up to three ever safer ways."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from nmtsmt.text.localisation.gaps import Kept, Parts, Text, written

Translate = Callable[[list[str]], Iterable[tuple[str, list[str]]]]
"""From texts to their translations, each with the checks that it fails."""

PIECEMEAL = "piecemeal"
"""The flag of a text whose stretches between codes were translated one by one."""

_FORMS = {
    "variable": "{{{}}}",
    "mark": "<x{}/>",
    "break": '<br id="{}"/>',
    "opens": "<g{}>",
    "closes": "</g{}>",
}
_STAND_IN = re.compile(r'(\{\d+\}|<x\d+/>|<br id="\d+"/>|</?g\d+>)')
_CONTROL = re.compile("[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Result(NamedTuple):
    """A translation and its flags, or else the ``fault`` of the last attempt."""

    parts: Parts = ()
    flags: Sequence[str] = ()
    fault: str | None = None


class _Attempt(NamedTuple):
    sources: list[str]
    assemble: Callable[[list[str]], Parts | None]
    flags: tuple[str, ...] = ()


def translate_texts(texts: Sequence[Text], translate: Translate) -> list[Result]:
    """A result for each text. Each round is one call, which has every string once."""
    results = [Result()] * len(texts)
    waiting = {number: _attempts(text) for number, text in enumerate(texts)}
    while current := {n: attempt for n, rest in waiting.items() if (attempt := next(rest, None))}:
        cores = (source.strip() for attempt in current.values() for source in attempt.sources)
        distinct = list(dict.fromkeys(filter(None, cores)))
        answers = dict(zip(distinct, translate(distinct) if distinct else (), strict=True))
        for number, attempt in current.items():
            results[number] = _result(texts[number], attempt, answers)
        waiting = {number: waiting[number] for number in current if results[number].fault}
    return results


def _result(text: Text, attempt: _Attempt, answers: dict[str, tuple[str, list[str]]]) -> Result:
    translations, flags = [], list(attempt.flags)
    for source in attempt.sources:
        answer, failed = answers.get(core := source.strip(), ("", []))
        if core and not answer.strip():
            return Result(fault="whose translation is blank")
        if set(_CONTROL.findall(answer)).difference(source):
            return Result(fault="whose translation has a control character")
        # White space at either end belongs to the program, whatever a memory or a model has there.
        translations.append(source.replace(core, answer.strip(), 1))
        flags += failed
    if (parts := attempt.assemble(translations)) is None:
        return Result(fault="whose translation loses a code")
    return Result(parts, flags, text.fault(parts))


def _attempts(text: Text) -> Iterator[_Attempt]:
    parts = _joined(text.parts)
    has_codes = any(isinstance(part, Kept) for part in parts)
    if text.readable or not has_codes:
        yield _Attempt([written(parts)], list)
    if has_codes:
        yield _with_stand_ins(parts)
        yield _piecemeal(parts)


def _joined(parts: Parts) -> Parts:
    joined: list[str | Kept] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif part:
            joined.append(part)
    return joined


def _with_stand_ins(parts: Parts) -> _Attempt:
    """Codes become placeholders and tags of the kinds that every translation keeps."""
    prose = "".join(part for part in parts if isinstance(part, str))
    taken = {digits for found in _STAND_IN.findall(prose) for digits in re.findall(r"\d+", found)}
    free = (number for number in count() if str(number) not in taken)
    numbers: dict[object, int] = {}
    forms: dict[Kept, str] = {}
    for part in parts:
        if isinstance(part, Kept):
            if (key := part.pair or part) not in numbers:
                numbers[key] = next(free)
            forms[part] = _FORMS[part.role].format(numbers[key])
    codes = {form: part for part, form in forms.items()}

    def assemble(translations: list[str]) -> Parts | None:
        pieces = _STAND_IN.split(translations[0])
        found = [form for form in pieces[1::2] if form in codes or form not in prose]
        return [codes.get(p, p) for p in pieces] if sorted(found) == sorted(codes) else None

    return _Attempt(["".join(p if isinstance(p, str) else forms[p] for p in parts)], assemble)


def _piecemeal(parts: Parts) -> _Attempt:
    def assemble(translations: list[str]) -> Parts:
        rest = iter(translations)
        return [next(rest) if isinstance(part, str) else part for part in parts]

    return _Attempt([part for part in parts if isinstance(part, str)], assemble, (PIECEMEAL,))
