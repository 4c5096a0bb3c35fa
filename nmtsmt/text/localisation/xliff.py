"""The untranslated units of an XLIFF 1.2 or 2 file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.splicing import Edit
from nmtsmt.core.xml_places import placed_units, with_attributes
from nmtsmt.core.xml_stream import name_of
from nmtsmt.text.corpus.units import Pair
from nmtsmt.text.corpus.xliff_segments import EXPORT_AGAIN, child_of, languages_of
from nmtsmt.text.localisation.gaps import Gap, Left, Parts, Survey
from nmtsmt.text.localisation.languages import Languages, spelled
from nmtsmt.text.localisation.xliff_inline import Unit
from nmtsmt.text.localisation.xliff_plans import Plan, Planner


class XliffDocument:
    """Where only some of its ``<file>``s are in the model's languages, the others are left."""

    def __init__(self, content: bytes, path: Path, languages: Languages) -> None:
        self._path, self._languages = path, languages
        names = ("trans-unit", "unit")
        self._original, units = placed_units(content, path, "xliff", names, EXPORT_AGAIN)
        self.survey = Survey()
        others: dict[Pair, int] = {}
        is_suited = False
        for element, places in units:
            declared = languages_of(
                child_of(element, "source"), child_of(element, "target"), element
            )
            unit, line = Unit(element, places, self._original, path), element.sourceline
            if suits := languages.suit(declared):
                is_suited = True
            else:
                others.setdefault(declared, line)
            if not (plan := Planner(unit, self._original).plan).texts:
                continue
            if not suits:
                self.survey.left.append(Left(line, f"in the languages {'-'.join(declared)}"))
            elif unit.is_damaged():
                self.survey.left.append(Left(line, "with a character that XML forbids"))
            else:
                fill = partial(_fill, plan, self._declaration(unit))
                self.survey.gaps.append(Gap(line, plan.texts, fill))
        if others and not is_suited:
            declared, line = next(iter(others.items()))
            raise languages.refusal(declared, path, line)

    def _declaration(self, unit: Unit) -> list[Edit]:
        """The target language, where the file does not name it yet. Version 2 has to."""
        is_old = name_of(unit.element) == "trans-unit"
        owner, name = ("file", "target-language") if is_old else ("xliff", "trgLang")
        element: Any = next(unit.element.iterancestors(f"{{*}}{owner}"), None)
        if element is None or element.get(name) or (is_old and not self._languages.target):
            return []
        if not self._languages.target:
            cause = "neither the file nor the model names the target language"
            raise InputError(cause, path=self._path, remedy="Give <xliff> a trgLang.")
        tag = with_attributes(unit.start_tag(element), {name: spelled(self._languages.target, "-")})
        return [Edit(unit.places[element].start, unit.places[element].opened, tag)]

    def edited(self, edits: Sequence[Edit]) -> bytes:
        """The file with some gaps' edits. Those of one file all declare its language."""
        return self._original.edited(dict.fromkeys(edits))


def _fill(
    plan: Plan, declaration: list[Edit], translations: Sequence[Parts], flags: Sequence[str]
) -> list[Edit]:
    return [*declaration, *plan.fill(translations, flags)]
