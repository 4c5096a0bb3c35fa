"""NIST's SGML, which WMT used until 2020, and its XML form: ``srcset``, ``refset``, ``tstset``.

Real files have bare ``&`` and ``<`` in their text, so no SGML or XML parser reads them. As in
mteval, a segment is whatever stands between its tags.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.wmt.model import Dataset, Document, Entry, Role, Text

_ROLES: dict[str, Role] = {"srcset": "source", "refset": "reference", "tstset": "system"}
_FLAGS = re.IGNORECASE | re.ASCII
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(/?)(srcset|refset|tstset|doc|seg|p|hl|h1)(?=[\s/>])([^<>]*)>",
    _FLAGS | re.DOTALL,
)
_AFTER_TEXT = re.compile(r"(</seg\s*>)|<seg\s+id\s*=", _FLAGS)
_ATTRIBUTE = re.compile(
    r"""(?<![\w-])([a-z][\w-]*+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""", _FLAGS
)
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_REFERENCE = re.compile(rf"&(?:({'|'.join(_NAMED)})|#([0-9]{{1,7}})|#[xX]([0-9a-fA-F]{{1,6}}));")
_REMEDY = "Give a whole file of NIST's SGML, with a set around each <doc> and those around <seg>."


class _Tag(NamedTuple):
    """An end tag's name starts with a slash. Only a ``seg`` has a text."""

    name: str
    attributes: dict[str, str]
    line: int
    text: str = ""


def read_sgml(content: str, path: StrPath, format: Literal["sgml", "mteval"]) -> Dataset:
    """Each ``sysid`` or ``refid`` is a text of its own."""
    dataset, document, paragraph = Dataset(path, format), "", 0
    around: _Tag | None = None
    text: Text | None = None
    for tag in _tags(content, path):
        if tag.name in _ROLES and not around:
            around = tag
            dataset.id = dataset.id or tag.attributes.get("setid", "")
        elif around and tag.name == f"/{around.name}":
            around = text = None
        elif around and tag.name == "doc":
            if not (document := tag.attributes.get("docid", "")):
                raise InputError("the <doc> has no docid", path=path, line=tag.line, remedy=_REMEDY)
            dataset.documents.setdefault(document, Document(tag.attributes))
            text = _text(dataset, around, tag)
        elif text and tag.name == "seg":
            dataset.add(text, document, Entry(tag.text, tag.line, paragraph, tag.attributes))
        elif tag.name == "/doc":
            text = None
        elif tag.name.lstrip("/") in ("p", "hl", "h1"):
            paragraph += 1
        else:
            raise InputError(
                f"<{tag.name}> is out of place", path=path, line=tag.line, remedy=_REMEDY
            )
    if around:
        cause = f"the file ends before this <{around.name}> does"
        raise InputError(cause, path=path, line=around.line, remedy=_REMEDY)
    return dataset


def _text(dataset: Dataset, around: _Tag, document: _Tag) -> Text:
    role, labels = _ROLES[around.name], around.attributes
    source, target = labels.get("srclang", ""), labels.get("trglang", "")
    if role == "source":
        return dataset.text(role, "src", source, "", document.line)
    if role == "reference":
        name = labels.get("refid") or document.attributes.get("sysid") or "ref"
    else:
        name = document.attributes.get("sysid") or labels.get("sysid") or "hyp"
    return dataset.text(role, name, target, source, document.line)


def _tags(content: str, path: StrPath) -> Iterator[_Tag]:
    position, counted, line = 0, 0, 1
    while match := _TAG.search(content, position):
        line += content.count("\n", counted, match.start())
        counted, position = match.span()
        if not match[2]:
            continue
        name, inside, text = match[1] + match[2].lower(), match[3], ""
        if name == "seg" and not inside.endswith("/"):
            end = _AFTER_TEXT.search(content, position)
            if not (end and end[1]):
                remedy = "End each segment with </seg>."
                raise InputError("the <seg> is not closed", path=path, line=line, remedy=remedy)
            text, position = _text_of(content[position : end.start()]), end.end()
        pairs = _ATTRIBUTE.findall(inside.removesuffix("/"))
        attributes = {key.lower(): _unescaped("".join(values)) for key, *values in pairs}
        yield _Tag(name, attributes, line, text)


def _text_of(content: str) -> str:
    if (bare := content.strip()).startswith("<![CDATA[") and bare.endswith("]]>"):
        return bare.removeprefix("<![CDATA[").removesuffix("]]>")
    return _unescaped(content)


def _unescaped(text: str) -> str:
    """Only XML's references, and only with their semicolon: ``&copy=1`` in a link is text."""
    return _REFERENCE.sub(_character, text)


def _character(match: re.Match[str]) -> str:
    if match[1]:
        return _NAMED[match[1]]
    code = int(match[2]) if match[2] else int(match[3], 16)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code < 0x110000 else match[0]
