"""A translation memory, as arrays that are mapped and not read: exact and near matches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.text.corpus.units import Unit
from nmtsmt.text.known.tagged import HIDDEN, loses_codes, tagged_match, with_slots
from nmtsmt.text.known.word_index import index_texts, sharing_most, words_of

_MANIFEST, _FORMAT, _VERSION = "memory.json", "nmtsmt-memory", 1
_ARRAYS = {
    "text": "u1",
    "ends": "i8",
    "hashes": "u8",
    "units": "u4",
    "keys": "u4",
    "starts": "i8",
    "postings": "u4",
    "lengths": "u4",
}
_SHORTLIST = 20
_LINE_BREAK = re.compile(r"\s*[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]\s*")

_Detail = tuple[str, str | None]
"""A unit's date and context. A text that has lost its unit's codes belongs to no context."""
_NO_DETAIL: _Detail = ("", "")
_ANY_CONTEXT = "\5"


class Match(NamedTuple):
    """``likeness`` is 1 less the share of the longer source's words that would need an edit."""

    likeness: float
    source: str
    target: str


class InContext(str):
    """A source that a memory looks up with its ``context`` first, such as a ``msgctxt``."""

    __slots__ = ("context",)
    context: str


def in_context(text: str, context: str) -> str:
    """The text, which is ordinary to all but a memory."""
    placed = InContext(text)
    placed.context = context
    return placed


def preferred(units: Iterable[Unit]) -> dict[str, str]:
    """Each source's most frequent translation, and of those the latest.

    Hidden sources have the same for units with tags, for each context that has another, and for
    a source that some units have only once their tags are dropped.
    """
    chosen: dict[str, str] = {}
    details: dict[str, _Detail] = {}
    rivals: dict[str, list[tuple[_Detail, str]]] = {}
    for unit in units:
        forms = [(unit.source, unit.target, None if loses_codes(unit) else unit.context)]
        if slotted := with_slots(unit):
            forms.append((*slotted, unit.context))
        for source, target, context in forms:
            source, target, detail = _core(source), target.strip(), (unit.changed, context)
            if source in chosen:
                first = (details.get(source, _NO_DETAIL), chosen[source])
                rivals.setdefault(source, [first]).append((detail, target))
            elif source and target:
                chosen[source] = target
                if detail != _NO_DETAIL:
                    details[source] = detail
    for source, own in rivals.items():
        chosen.update(_winners(source, own))
    return chosen


def _winners(source: str, rivals: list[tuple[_Detail, str]]) -> Iterator[tuple[str, str]]:
    """That of all rivals, and of each group whose own differs from that of the next wider."""
    groups: dict[str | None, list[str]] = {}
    for (_, context), target in sorted(rivals, key=lambda rival: rival[0][0]):
        for group in (None,) if context is None else (None, _ANY_CONTEXT, context):
            if target:
                groups.setdefault(group, []).append(target)
    best = {group: max(own[::-1], key=Counter(own).__getitem__) for group, own in groups.items()}
    for group, target in best.items():
        if group is None or target != best[None if group == _ANY_CONTEXT else _ANY_CONTEXT]:
            yield _placed(source, group), target


def _placed(source: str, context: str | None) -> str:
    return source if context is None else f"{HIDDEN}{context}\4{source}"


def _core(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _hash(text: str) -> bytes:
    return blake2b(_spaced(text).encode(errors="replace"), digest_size=8).digest()


class Memory:
    """One translation for each of its sources."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays

    @classmethod
    def of(cls, translations: Mapping[str, str]) -> Self:
        """From what ``preferred`` gives."""
        text, ends = bytearray(), np.zeros(2 * len(translations) + 1, np.int64)
        for number, side in enumerate(chain.from_iterable(translations.items()), 1):
            text += side.encode(errors="replace")
            ends[number] = len(text)
        hashes = np.frombuffer(b"".join(map(_hash, translations)), "<u8")
        units = hashes.argsort(kind="stable").astype(np.uint32)
        arrays = index_texts("" if text.startswith(HIDDEN) else text for text in translations)
        arrays.update(text=np.frombuffer(text, np.uint8), ends=ends)
        arrays.update(hashes=hashes[units], units=units)
        return cls(arrays)

    def save(self, folder: Path) -> None:
        """Write it into a folder."""
        write_manifest(folder / _MANIFEST, _FORMAT, _VERSION, {"units": len(self)})
        for name, array in self._arrays.items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open what ``save`` wrote."""
        read_manifest(folder / _MANIFEST, _FORMAT, _VERSION)
        try:
            arrays = {n: np.asarray(np.load(folder / f"{n}.npy", "r")) for n in _ARRAYS}
        except (OSError, ValueError, EOFError):
            arrays = {}
        if not arrays or not _fit_together(arrays):
            raise InputError("is damaged", path=folder, remedy="Copy the model folder again.")
        return cls(arrays)

    def __len__(self) -> int:
        return len(self._arrays["units"])

    def _side(self, unit: int, side: int) -> str:
        start, end = self._arrays["ends"][2 * unit + side : 2 * unit + side + 2].tolist()
        return self._arrays["text"][start:end].tobytes().decode(errors="replace")

    def exact(self, text: str) -> str | None:
        """The translation of this text, or else of one that is only spaced or tagged otherwise.

        It gets the white space at the text's ends, and breaks a line only if the text does.
        """
        context = text.context if isinstance(text, InContext) else _ANY_CONTEXT

        def stored(source: str) -> str | None:
            keys = dict.fromkeys(
                _placed(_core(source), own) for own in (context, _ANY_CONTEXT, None)
            )
            return next(filter(None, map(self._stored, keys)), None)

        if not (target := stored(text) or tagged_match(text, stored)):
            return None
        target = target if "\n" in text.strip() else _LINE_BREAK.sub(" ", target)
        return text[: len(text) - len(text.lstrip())] + target + text[len(text.rstrip()) :]

    def _stored(self, core: str) -> str | None:
        key, hashes = np.frombuffer(_hash(core), "<u8")[0], self._arrays["hashes"]
        units = self._arrays["units"][hashes.searchsorted(key) : hashes.searchsorted(key, "right")]
        found = {self._side(unit, 0): unit for unit in units.tolist()}
        alike = [unit for source, unit in found.items() if _spaced(source) == _spaced(core)]
        return self._side(found.get(core, alike[-1]), 1) if alike else None

    def near(self, text: str, count: int) -> list[Match]:
        """Up to so many units, on one line each, whose sources are the most like a text."""
        from rapidfuzz.distance.Levenshtein import normalized_similarity

        words = words_of(text)
        sources = {u: self._side(u, 0) for u in sharing_most(self._arrays, words, _SHORTLIST)}
        likeness = {u: normalized_similarity(words, words_of(s)) for u, s in sources.items()}
        best = sorted(likeness, key=likeness.__getitem__, reverse=True)[:count]
        return [Match(likeness[u], _spaced(sources[u]), _spaced(self._side(u, 1))) for u in best]


def _fit_together(arrays: Mapping[str, np.ndarray]) -> bool:
    """Whether no look-up can leave an array."""
    if any(arrays[name].ndim != 1 or arrays[name].dtype != kind for name, kind in _ARRAYS.items()):
        return False
    units, sizes = len(arrays["units"]), {name: len(array) for name, array in arrays.items()}
    return (
        sizes["hashes"] == sizes["lengths"] == units
        and sizes["ends"] == 2 * units + 1
        and sizes["starts"] == sizes["keys"] + 1
        and all(not sizes[name] or arrays[name].max() < units for name in ("units", "postings"))
    )


def exact_in(memories: Sequence[Memory], text: str) -> str | None:
    """The exact match in the first memory that has one."""
    return next(filter(None, (memory.exact(text) for memory in memories)), None)


def nearest_in(memories: Sequence[Memory], text: str) -> Match | None:
    """The nearest match in any of them."""
    matches = (match for memory in memories for match in memory.near(text, 1))
    return max(matches, key=lambda match: match.likeness, default=None)
