"""WMT's XML, used since 2021: each ``<doc>`` has its ``<src>``, ``<ref>`` and ``<hyp>`` texts."""

from collections import Counter
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.wmt.model import Dataset, Document, Entry, Role, Text
from nmtsmt.core.xml_stream import children, has_forbidden, name_of, unit_elements

_ROLES: dict[str, Role] = {"src": "source", "ref": "reference", "hyp": "system"}
_REMEDY = "Give a file in WMT's XML format, as wmt-wrap writes it."


def read_xml(content: bytes, path: StrPath) -> Dataset:
    """Every text but the ``<supplemental>`` ones. The encoding is the one that it declares."""
    dataset, uses = Dataset(path, "xml"), Counter[str]()
    parent = current = text = None
    document, paragraph = "", 0
    for segment in unit_elements(path, "dataset", ["seg"], _REMEDY, content):
        if segment.getparent() is not parent:
            parent, paragraph = segment.getparent(), paragraph + 1
            around = {name_of(element): element for element in segment.iterancestors()}
            if "doc" not in around or not around.keys() & {*_ROLES, "supplemental"}:
                cause = "the <seg> is not in the <src>, <ref> or <hyp> of a <doc>"
                raise InputError(cause, path=path, line=segment.sourceline, remedy=_REMEDY)
            if around["doc"] is not current:
                current, document = around["doc"], _add_document(dataset, around, uses)
            text = _text(dataset, around)
        if text:
            line, attributes = segment.sourceline, dict(segment.attrib)
            dataset.add(text, document, Entry(_content(segment, path), line, paragraph, attributes))
    return dataset


def _add_document(dataset: Dataset, around: dict[str, Any], uses: Counter[str]) -> str:
    """A document holds all its own texts, so WMT's tools accept an id that is used again."""
    element = around["doc"]
    if not (name := element.get("id")):
        line = element.sourceline
        raise InputError("the <doc> has no id", path=dataset.path, line=line, remedy=_REMEDY)
    uses[name] += 1
    name += f" ({uses[name]})" if uses[name] > 1 else ""
    collection = around["collection"].get("id", "") if "collection" in around else None
    dataset.id = around["dataset"].get("id", "")
    dataset.documents[name] = Document(dict(element.attrib), collection)
    return name


def _text(dataset: Dataset, around: dict[str, Any]) -> Text | None:
    tag = next((tag for tag in _ROLES if tag in around), None)
    if tag is None:
        return None
    element, source = around[tag], dataset.texts.get(("source", "src"))
    name = "src" if tag == "src" else element.get("translator" if tag == "ref" else "system") or tag
    # Early versions of wmt-wrap wrote "language".
    language = element.get("lang") or element.get("language", "")
    source_language = source.language if source and tag != "src" else ""
    return dataset.text(_ROLES[tag], name, language, source_language, element.sourceline)


def _content(segment: Any, path: StrPath) -> str:
    if next(children(segment, path), None) is not None:
        cause, remedy = "the <seg> holds a tag", "Write < as &lt; in text."
    elif has_forbidden(segment.text or ""):
        cause, remedy = "the <seg> holds a character that XML forbids", "Remove it."
    else:
        return segment.text or ""
    raise InputError(cause, path=path, line=segment.sourceline, remedy=remedy)
