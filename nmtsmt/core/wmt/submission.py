"""Translations in their source's format, as wmt-wrap and Moses' wrap-xml.perl write them."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Self

from nmtsmt.core.errors import InputError
from nmtsmt.core.wmt.files import Column, TextFiles
from nmtsmt.core.wmt.model import Key, Pick

logger = logging.getLogger(__name__)

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_FORBIDDEN = re.compile("[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "&#10;", "\r": "&#13;"}
_TEXT = str.maketrans(_IN_TEXT)
_VALUE = str.maketrans(_IN_TEXT | {'"': "&quot;", "\t": "&#9;"})

_Frame = Iterator[str | Key]
"""A file's lines, with a key where a translation goes."""


class Submission:
    """The source's documents with one system's segments. References and other systems stay out."""

    def __init__(self, source: Pick, keys: Sequence[Key], name: str, language: str) -> None:
        self._dataset, self._source = source.dataset, source.text
        self._keys, self._name, self._language = keys, name, language
        self.size = len(keys)

    @classmethod
    def of(cls, files: TextFiles, columns: Sequence[Column], name: str | None) -> Self | None:
        """The answer to the source among the ``columns``, if that is a test set."""
        source = next((files.pick(path, role) for path, role in columns if role == "source"), None)
        if not (source and (join := files.join(columns))):
            return None
        references = source.dataset.having("reference") if source.text.role == "source" else []
        if not (language := files.languages(columns)[1] or (references and references[0].language)):
            raise InputError(
                "a submission names its language, which is not known",
                path=source.dataset.path,
                remedy="Give --lang, or add --plain to print lines.",
            )
        return cls(source, join.keys, name or "nmtsmt", language.replace("_", "-"))

    def lines(self, texts: Iterable[str], ids: range | None = None) -> Iterator[str]:
        """The file's lines, from each segment's text. The parts for ``ids`` join to the whole."""
        before: list[list[str]] = [[]]
        for item in self._xml() if self._dataset.format == "xml" else self._sgml():
            if isinstance(item, str):
                before[-1].append(item)
            else:
                before.append([])
        for number, text in zip(range(self.size) if ids is None else ids, texts, strict=True):
            key = self._keys[number]
            if _FORBIDDEN.search(text):
                logger.warning("%s has characters that XML forbids; they become spaces", key)
            yield from before[number]
            yield _segment({"id": key.segment}, text)
            if number == self.size - 1:
                yield from before[-1]

    def _xml(self) -> _Frame:
        documents, entries = self._dataset.documents, self._source.entries
        yield from (_DECLARATION, _tag("dataset", {"id": self._dataset.id}))
        for collection, inside in groupby(self._keys, lambda k: documents[k.document].collection):
            if collection is not None:
                yield _tag("collection", {"id": collection})
            for document, keys in _by_document(inside):
                yield _tag("doc", documents[document].attributes)
                yield _tag("src", {"lang": self._source.language})
                for item in self._paragraphs(keys):
                    entry = entries[item] if isinstance(item, Key) else None
                    yield _segment(entry.attributes, entry.text) if entry else item
                yield from ("</src>", _tag("hyp", {"system": self._name, "lang": self._language}))
                yield from self._paragraphs(keys)
                yield from ("</hyp>", "</doc>")
            if collection is not None:
                yield "</collection>"
        yield "</dataset>"

    def _sgml(self) -> _Frame:
        in_xml, system = self._dataset.format == "mteval", {"sysid": self._name}
        languages = {"srclang": self._source.language or "any", "trglang": self._language}
        if in_xml:
            yield from (_DECLARATION, "<mteval>")
        yield _tag("tstset", {"setid": self._dataset.id} | languages | (system if in_xml else {}))
        for document, keys in _by_document(self._keys):
            attributes = self._dataset.documents[document].attributes
            others = {name: value for name, value in attributes.items() if name != "sysid"}
            yield _tag("doc", others if in_xml else system | others)
            yield from self._paragraphs(keys)
            yield "</doc>"
        yield "</tstset>"
        if in_xml:
            yield "</mteval>"

    def _paragraphs(self, keys: Iterable[Key]) -> _Frame:
        for _, inside in groupby(keys, lambda key: self._source.entries[key].paragraph):
            yield "<p>"
            yield from inside
            yield "</p>"


def _by_document(keys: Iterable[Key]) -> Iterator[tuple[str, list[Key]]]:
    return ((name, list(inside)) for name, inside in groupby(keys, lambda key: key.document))


def _tag(name: str, attributes: Mapping[str, str]) -> str:
    # lxml writes a namespace into a name, as {...}lang. WMT's schema has none.
    plain = ((key, value) for key, value in attributes.items() if not key.startswith("{"))
    pairs = "".join(f' {key}="{_FORBIDDEN.sub(" ", v).translate(_VALUE)}"' for key, v in plain)
    return f"<{name}{pairs}>"


def _segment(attributes: Mapping[str, str], text: str) -> str:
    return f"{_tag('seg', attributes)}{_FORBIDDEN.sub(' ', text).translate(_TEXT)}</seg>"
