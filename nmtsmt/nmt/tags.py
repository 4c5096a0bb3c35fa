"""A multilingual model's language tags, and which of them a user's code means."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, subtags
from nmtsmt.core.lines import StrPath

_OPUS_TAG = re.compile(r">>(\w+)<<")
_MOST_LISTED = 12
_OPUS_CODES = {"pob": "pt_BR"}
_SAME_LANGUAGE = {"no": "nb"}
_SAME_SCRIPT = {"Hang": "Kore"}


class _Code(NamedTuple):
    """A code taken apart. ``language`` is the macrolanguage where ``named`` stands for that."""

    language: str
    named: str
    script: str | None
    region: str | None

    @property
    def usual_script(self) -> str | None:
        from langcodes import Language

        script = (
            self.script or Language.make(self.language, territory=self.region).maximize().script
        )
        return _SAME_SCRIPT.get(script or "", script)


def opus_tags(tokens: Iterable[str]) -> dict[str, str]:
    """OPUS-MT's target tags, such as ``>>por<<``, by their codes."""
    return {match[1]: match[0] for match in map(_OPUS_TAG.fullmatch, tokens) if match}


def model_code(code: str, codes: Collection[str], model: StrPath) -> str:
    """The one of a model's ``codes`` that ``code`` means: ``zho_Hant`` for ``zh-TW``."""
    found = matching_codes(code, codes)
    if len(found) > 1:
        raise InputError(
            f"{code} can mean several of the model's languages",
            path=model,
            remedy=f"Write {' or '.join(found)} in its place.",
        )
    if not found:
        raise unknown_language(code, codes, model)
    return found[0]


def matching_codes(code: str, codes: Collection[str]) -> list[str]:
    """The closest of the codes with that language and script."""
    if spelt := [other for other in codes if subtags(other) == subtags(code)]:
        return [code] if code in codes else spelt
    wanted = _parse(code)
    parsed = {other: _parse(other) for other in sorted(codes)}
    same = {other: parts for other, parts in parsed.items() if parts.language == wanted.language}
    scripts = {parts.script for parts in same.values()}
    if not (wanted.script or wanted.region) and len(scripts) > 1 and None not in scripts:
        return list(same)
    found = [other for other, parts in same.items() if parts.usual_script == wanted.usual_script]
    preferences: list[Callable[[_Code], bool]] = [
        lambda parts: parts.region == wanted.region,
        lambda parts: parts.region is None,
        lambda parts: parts.script == wanted.script,
        lambda parts: parts.named == wanted.named,
    ]
    for preferred in preferences:
        found = [other for other in found if preferred(same[other])] or found
    return found


def unknown_language(code: str, codes: Collection[str], model: StrPath) -> InputError:
    """The error for a missing or unknown code, with some that the model has."""
    listed = sorted(codes)
    if len(listed) > _MOST_LISTED:
        alike = [other for other in listed if code and other.startswith(code[:2])]
        listed = difflib.get_close_matches(code, alike, _MOST_LISTED, 0) or listed[:_MOST_LISTED]
    return InputError(
        f"the model does not know {code}" if code else "the model needs to be told the languages",
        path=model,
        remedy="Give --lang SRC-TGT, or its key languages in a recipe. "
        f"Its codes include {', '.join(listed)}.",
    )


def _parse(code: str) -> _Code:
    from langcodes import Language

    named, *rest = subtags(_OPUS_CODES.get(code, code))
    language = named
    if re.fullmatch("[a-z]{2,3}", named):
        named = Language.get(named).language or named
        language = base_language(named)
    script = next((tag.title() for tag in rest if re.fullmatch("[a-z]{4}", tag)), None)
    region = next((tag.upper() for tag in rest if re.fullmatch("[a-z]{2}|[0-9]{3}", tag)), None)
    return _Code(_SAME_LANGUAGE.get(language, language), named, script, region)
