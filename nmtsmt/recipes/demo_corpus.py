"""The demo's corpus: the Spanish and Portuguese message catalogues of Django and Plone."""

import random
import re
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import polib

from nmtsmt.core.errors import MissingDependencyError
from nmtsmt.core.output import write_lines

_PACKAGES = ("Django", "plone.app.locales")
_LOCALES = {"es": "es", "pt": "pt_BR"}
_HELD_OUT = 300
_HELD_OUT_WORDS = range(4, 31)
_MARKUP = re.compile(r"[<>{}%$]")


def catalogue_versions() -> dict[str, str]:
    """The installed versions of the packages that hold the catalogues."""
    try:
        return {package: distribution(package).version for package in _PACKAGES}
    except PackageNotFoundError as error:
        raise MissingDependencyError(
            f"the demo's corpus comes from the package {error.name}, which is not installed. "
            'Install it from the nmtsmt checkout: pip install ".[demo]"'
        ) from None


def write_demo_corpus(out: Path, versions: dict[str, str]) -> None:
    """Write train, dev, test and mono files that share no sentence, ignoring case and marks."""
    spanish, portuguese = (_messages(list(versions), locale) for locale in _LOCALES.values())
    pairs = []
    seen: set[tuple[str, str]] = set()
    for key in sorted(spanish.keys() & portuguese.keys()):
        forms = {("es", _letters(spanish[key])), ("pt", _letters(portuguese[key]))}
        if not forms & seen:
            pairs.append((spanish[key], portuguese[key]))
            seen |= forms
    random.Random(0).shuffle(pairs)

    sentences = (p for p in pairs if len(p[0].split()) in _HELD_OUT_WORDS)
    held_out = [pair for pair in sentences if not _MARKUP.search("".join(pair))][: 2 * _HELD_OUT]
    taken = set(held_out)
    sets = {
        "dev": held_out[:_HELD_OUT],
        "test": held_out[_HELD_OUT:],
        "train": [pair for pair in pairs if pair not in taken],
    }
    for side, (language, messages) in enumerate((("es", spanish), ("pt", portuguese))):
        for name, members in sets.items():
            write_lines(out / f"{name}.{language}", (pair[side] for pair in members))
        unpaired = (text for text in messages.values() if (language, _letters(text)) not in seen)
        write_lines(out / f"mono.{language}", dict.fromkeys(unpaired))


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())


def _messages(packages: list[str], locale: str) -> dict[tuple[str, ...], str]:
    """One locale's translations, keyed alike in every locale. The packages are never imported."""
    messages: dict[tuple[str, ...], str] = {}
    for path, domain in _catalogues(packages, locale):
        for entry in polib.pofile(str(path)).translated_entries():
            if text := " ".join((entry.msgstr or entry.msgstr_plural[0]).split()):
                messages[domain, entry.msgctxt or "", entry.msgid] = text
    return messages


def _catalogues(packages: list[str], locale: str) -> Iterator[tuple[Path, str]]:
    for package in packages:
        for file in sorted(distribution(package).files or ()):
            if file.suffix == ".po" and file.parts[-3:-1] == (locale, "LC_MESSAGES"):
                yield Path(str(file.locate())), "/".join((*file.parts[:-3], file.name))
