"""Getting a translation that its file can take, in up to three ever safer ways."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, zip_longest
from typing import NamedTuple

from nmtsmt.text.corpus.inline import IN_TURN, PLACEHOLDER
from nmtsmt.text.known.memory import in_context
from nmtsmt.text.localisation.gaps import Kept, Parts, Text, written

Translate = Callable[[list[str]], Iterable[tuple[str, list[str]]]]
"""From texts to their translations, each with the checks that it fails."""

_Answers = dict[tuple[str, str | None], tuple[str, list[str]]]

PIECEMEAL = "piecemeal"
"""The flag of a text whose stretches between codes were translated one by one."""

_FORMS = {
    "variable": "{{{}}}",
    "mark": "<x{}/>",
    "break": '<br id="{}"/>',
    "opens": "<g{}>",
    "closes": "</g{}>",
}
_STAND_IN = re.compile(r'\{\d+\}|<x\d+/>|<br id="\d+"/>|</?g\d+>')
_FAMILIAR = re.compile(PLACEHOLDER, re.ASCII)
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
    """A result for each text. Each round is one call, which has a string once for each context."""
    results = [Result()] * len(texts)
    waiting = {number: _attempts(text) for number, text in enumerate(texts)}
    while current := {n: attempt for n, rest in waiting.items() if (attempt := next(rest, None))}:
        cores = ((s.strip(), texts[n].context) for n, own in current.items() for s in own.sources)
        distinct = list(dict.fromkeys(key for key in cores if key[0]))
        asked = [
            core if context is None else in_context(core, context) for core, context in distinct
        ]
        answers = dict(zip(distinct, translate(asked) if asked else (), strict=True))
        for number, attempt in current.items():
            results[number] = _result(texts[number], attempt, answers)
        waiting = {number: waiting[number] for number in current if results[number].fault}
    return results


def _result(text: Text, attempt: _Attempt, answers: _Answers) -> Result:
    translations, flags = [], list(attempt.flags)
    for source in attempt.sources:
        answer, failed = answers.get((core := source.strip(), text.context), ("", []))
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
    forms = _stand_ins(parts, prose)
    own = map(re.escape, sorted(set(forms.values()), key=len, reverse=True))
    pattern = re.compile(f"({'|'.join([*own, _STAND_IN.pattern])})")

    def assemble(translations: list[str]) -> Parts | None:
        pieces, codes = pattern.split(translations[0]), defaultdict(list)
        for code, form in reversed(forms.items()):
            codes[form].append(code)
        found = [form for form in pieces[1::2] if form in codes or form not in prose]
        if sorted(found) != sorted(forms.values()):
            return None
        made = [codes[piece].pop() if piece in codes else piece for piece in pieces]
        return made if _in_turn(made) == _in_turn(parts) else None

    return _Attempt(["".join(p if isinstance(p, str) else forms[p] for p in parts)], assemble)


def _stand_ins(parts: Parts, prose: str) -> dict[Kept, str]:
    """A familiar placeholder stands for itself, as it does in a memory and in training text."""
    visible = "".join(part if isinstance(part, str) else part.shown for part in parts)
    taken = {digits for found in _STAND_IN.findall(visible) for digits in re.findall(r"\d+", found)}
    free = (number for number in count() if str(number) not in taken)
    numbers: dict[object, int] = defaultdict(lambda: next(free))
    forms = {}
    for part, following in zip_longest(parts, parts[1:], fillvalue=""):
        if isinstance(part, Kept):
            touches = isinstance(following, str) and following[:1].isalnum()
            is_familiar = _FAMILIAR.fullmatch(part.shown) and part.shown not in prose
            plain = is_familiar and not (touches and part.shown[-1].isalpha())
            forms[part] = (
                part.shown if plain else _FORMS[part.role].format(numbers[part.pair or part])
            )
    return forms


def _in_turn(parts: Parts) -> list[Kept]:
    """The codes that take their arguments by their order."""
    return [part for part in parts if isinstance(part, Kept) and IN_TURN.match(part.shown)]


def _piecemeal(parts: Parts) -> _Attempt:
    def assemble(translations: list[str]) -> Parts:
        rest = iter(translations)
        return [next(rest) if isinstance(part, str) else part for part in parts]

    return _Attempt([part for part in parts if isinstance(part, str)], assemble, (PIECEMEAL,))
