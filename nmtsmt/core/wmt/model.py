"""What a test set's file holds, in either format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_LINE_CHARACTERS, StrPath

Role = Literal["source", "reference", "system"]

_LINE_BREAK = re.compile(r"(?<![ \t])[ \t]*[\r\n][ \t\r\n]*")


class Key(NamedTuple):
    """A segment's place."""

    document: str
    segment: str

    def __str__(self) -> str:
        return f"segment {self.segment} of the document {self.document}"


class Entry(NamedTuple):
    """A ``<seg>``. Those of one paragraph share a number."""

    text: str
    line: int
    paragraph: int
    attributes: Mapping[str, str]


class Document(NamedTuple):
    """A ``<doc>``, and the id of its ``<collection>``."""

    attributes: Mapping[str, str]
    collection: str | None = None


@dataclass(eq=False)
class Text:
    """The source, or all that one translator or system made of it. Languages are as labelled."""

    role: Role
    name: str
    language: str = ""
    source_language: str = ""
    entries: dict[Key, Entry] = field(default_factory=dict)


@dataclass(eq=False)
class Dataset:
    """One file. ``mteval`` is NIST's XML, which has the elements of its SGML."""

    path: StrPath
    format: Literal["xml", "sgml", "mteval"]
    id: str = ""
    documents: dict[str, Document] = field(default_factory=dict)
    texts: dict[tuple[Role, str], Text] = field(default_factory=dict)

    def text(self, role: Role, name: str, language: str, source_language: str, line: int) -> Text:
        """The text of that name, which is added if it is new."""
        text = self.texts.setdefault((role, name), Text(role, name, language, source_language))
        if text.language.lower() != language.lower():
            cause = f"the {role} {name} is marked as both {text.language!r} and {language!r}"
            raise InputError(cause, path=self.path, line=line, remedy="Give one language pair.")
        return text

    def add(self, text: Text, document: str, entry: Entry) -> None:
        """Store a segment as one line, without the spaces that lay the file out."""
        key = Key(document, entry.attributes.get("id", "").strip())
        if not key.segment:
            cause = "the <seg> has no id"
        elif earlier := text.entries.get(key):
            cause = f"the {text.role} {text.name} already has {key}, on line {earlier.line}"
        elif len(entry.text) > MAX_LINE_CHARACTERS:
            cause = f"the segment has more than {MAX_LINE_CHARACTERS:,} characters"
        else:
            line = entry.text.strip(" \t\r\n")
            if "\n" in line or "\r" in line:
                line = _LINE_BREAK.sub(" ", line)
            text.entries[key] = entry._replace(text=line)
            return
        remedy = "Give each segment of a document its own <seg> and id."
        raise InputError(cause, path=self.path, line=entry.line, remedy=remedy)

    def having(self, role: Role) -> list[Text]:
        """Its texts in a role, in the file's order."""
        return [text for text in self.texts.values() if text.role == role]

    def in_test_suite(self, key: Key) -> bool:
        """Whether WMT leaves this segment out of its scores, as part of a challenge set."""
        document = self.documents.get(key.document)
        return document is not None and "testsuite" in document.attributes


class Pick(NamedTuple):
    """One text of a file, within the named collections, or else in all."""

    dataset: Dataset
    text: Text
    collections: frozenset[str] = frozenset()

    def admits(self, key: Key) -> bool:
        """Whether the segment lies in the picked collections."""
        document = self.dataset.documents.get(key.document)
        return not self.collections or bool(document and document.collection in self.collections)
