"""Test sets in WMT's XML or SGML, as pairs: each source segment with each of its references."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.wmt.labels import code_of
from nmtsmt.core.wmt.model import Dataset, Key, Text
from nmtsmt.core.wmt.opening import open_file
from nmtsmt.text.corpus.labels import LanguageLabels
from nmtsmt.text.corpus.units import Layout, Unit

_Side = list[tuple[Dataset, Text]]


def read_test_sets(paths: Sequence[Path], layout: Layout) -> Iterator[Unit]:
    """An XML file has both sides. SGML files pair up by their ``setid``. Systems are left out."""
    groups: dict[object, tuple[_Side, _Side]] = {}
    for path in paths:
        if not (dataset := open_file(path)):
            remedy = "Give WMT's XML or SGML, or the suffix of the format that it has."
            raise InputError("it is not a test set", path=path, remedy=remedy)
        sides = groups.setdefault(path if dataset.format == "xml" else dataset.id, ([], []))
        labels = LanguageLabels(path, layout.languages)
        for text in (*dataset.having("source"), *dataset.having("reference")):
            if code := code_of(text.language):
                matches = [position is not None for position in labels.sides((code,))]
            else:
                matches = [text.role == "source", text.role == "reference"]
            if True in matches:
                sides[matches.index(True)].append((dataset, text))
        if dataset.format == "xml":
            labels.warn()
    for sources, targets in groups.values():
        yield from _units(sources, targets)


def _units(sources: _Side, targets: _Side) -> Iterator[Unit]:
    places: dict[Key, tuple[Dataset, int]] = {}
    for dataset, text in (*sources, *targets):
        for key, entry in text.entries.items():
            places.setdefault(key, (dataset, entry.line))
    for key, (dataset, line) in places.items():
        fault = "in a test suite" if dataset.in_test_suite(key) else None
        for source in _texts(sources, key):
            for target in _texts(targets, key):
                yield Unit(Path(dataset.path), line, source, target, fault)


def _texts(side: _Side, key: Key) -> list[str]:
    return [text.entries[key].text for _, text in side if key in text.entries] or [""]
