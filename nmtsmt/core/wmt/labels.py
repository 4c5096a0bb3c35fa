"""The languages that test sets say they are in, against those that a command was given."""

from collections.abc import Iterable
from contextvars import ContextVar
from locale import locale_alias
from typing import TYPE_CHECKING

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import is_code, language_pair, same_language

if TYPE_CHECKING:
    from nmtsmt.core.wmt.model import Pick, Role

Languages = tuple[str | None, str | None]

# These stand for no language in test sets, though each is registered as some language's code.
_PLACEHOLDERS = ("any", "src", "tgt", "trg", "ref", "und", "mul", "all")

_expected: ContextVar[str | Languages | None] = ContextVar("languages", default=None)


def expect_languages(pair: str | Languages | None) -> None:
    """Set the languages, as ``SRC-TGT`` or a pair, that this command's test sets must be in."""
    _expected.set(pair)


def expected_languages() -> Languages:
    """What ``expect_languages`` was last given."""
    return language_pair(_expected.get())


def code_of(label: str | None) -> str | None:
    """The code in ``de`` or ``German``. None for ``any``, or for WMT22's ``iv`` (Livonian)."""
    if not label or label.lower() in _PLACEHOLDERS:
        return None
    if is_code(label):
        return label
    locale = locale_alias.get(label.lower(), "") if len(label) > 3 else ""
    return locale.partition("_")[0] or None


def check_labels(picks: Iterable[tuple["Pick", "Role"]], expected: Languages) -> Languages:
    """Stop at a text whose language is not ``expected``, or not the other texts'; else give it."""
    known = [(label, "") if code_of(label) else None for label in expected]
    for (dataset, text, _), role in picks:
        labels = [text.language] if role == "source" else [text.source_language, text.language]
        for side, label in enumerate(labels):
            if not (code := code_of(label)):
                continue
            wanted, where = known[side] = known[side] or (code, f" as in {dataset.path}")
            if not same_language(code, wanted or code):
                what = "in" if side or role == "source" else "a translation from"
                raise InputError(
                    f"its {text.role} {text.name} is {what} {label}, not {wanted}{where}",
                    path=dataset.path,
                    remedy="Check the files, and --lang or the model.",
                )
    source, target = (
        given or (one and one[0]) or None for given, one in zip(expected, known, strict=True)
    )
    return source, target
