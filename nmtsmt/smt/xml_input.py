"""Moses' XML input. It is not XML: text may hold a bare ``&``, and entities stay as they are."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, several, split_tokens
from nmtsmt.smt.ini import XmlInput
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence

_TAG_START = re.compile(r"</?[A-Za-z]")
_ATTRIBUTE = re.compile(r"""[ \t]++([\w.:-]++)[ \t]*+=[ \t]*+("(?:\\"|[^"])*"|'[^']*+')""")
_TAG = re.compile(
    rf"<(?P<closing>/?)(?P<name>[\w.:-]++)(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)"
    r"[ \t]*+(?P<empty>/?)>"
)
_SPAN = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
# With these Moses changes its model or weights as it runs.
_UNSUPPORTED_TAGS = {"update", "weight-overwrite", "coord", "dlt"}


class _Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    start: int
    end: int = 0


def read_xml_input(
    lines: Iterable[str], mode: XmlInput, *, path: StrPath | None = None, first_id: int = 0
) -> Iterator[str | MarkedSentence]:
    """Each line as the decoder takes it. ``first_id`` is the number of lines before these."""
    if mode not in get_args(XmlInput):
        modes = ", ".join(get_args(XmlInput))
        raise InputError(f"there is no mode {mode!r}", remedy=f"Use one of: {modes}.")
    for number, line in enumerate(several(lines), first_id + 1):
        try:
            yield line if mode == "pass-through" else _parse(line, mode)
        except InputError as error:
            raise InputError(str(error), path=path, line=number) from None


def _parse(line: str, mode: XmlInput) -> MarkedSentence:
    tokens, elements = _split(line)
    phrases: list[ForcedPhrase] = []
    walls: list[int] = []
    zones = []
    for element in elements:
        name, attributes, _, _ = element
        start, end = _span(element, len(tokens))
        if name in _UNSUPPORTED_TAGS or (name == "ne" and "entity" in attributes):
            what = "<ne entity=...>" if name == "ne" else f"<{name}>"
            raise InputError(f"{what} is not supported", remedy="Remove it.")
        if name == "wall":
            walls += range(start, end + 1)
        elif name == "zone":
            if start == end:
                raise InputError("<zone> holds no words")
            zones.append((start, end))
        else:
            phrases += _phrases(element._replace(start=start, end=end))
    if mode in ("ignore", "pass-through"):
        return MarkedSentence(" ".join(tokens), (), walls, zones)
    return MarkedSentence(" ".join(tokens), phrases, walls, zones, mode)


def _split(line: str) -> tuple[list[str], list[_Element]]:
    """The tokens outside tags, and the elements in the order in which they close."""
    tokens: list[str] = []
    opened: list[_Element] = []
    closed: list[_Element] = []
    position = 0
    while start := _TAG_START.search(line, position):
        tokens += split_tokens(line[position : start.start()])
        tag = _TAG.match(line, start.start())
        if not tag or (tag["closing"] and (tag["empty"] or tag["attributes"])):
            raise InputError(
                f"the tag at {line[start.start() :][:40]!r} is malformed",
                remedy='Write <name key="value">, or &lt; for a < that is text.',
            )
        if not tag["closing"]:
            given = {key: value[1:-1] for key, value in _ATTRIBUTE.findall(tag["attributes"])}
            opened.append(_Element(tag["name"], given, len(tokens)))
        if tag["closing"] or tag["empty"]:
            if not opened or opened[-1].name != tag["name"]:
                expected = f"<{opened[-1].name}> is still open" if opened else "no tag is open"
                raise InputError(f"there is </{tag['name']}>, and {expected}")
            closed.append(opened.pop()._replace(end=len(tokens)))
        position = tag.end()
    if opened:
        raise InputError(
            f"<{opened[-1].name}> is not closed", remedy="Close it, or write &lt; for a < in text."
        )
    return tokens + split_tokens(line[position:]), closed


def _span(element: _Element, length: int) -> tuple[int, int]:
    """The tokens that an element holds, or that its ``span`` names with both ends included."""
    if not (text := element.attributes.get("span")):
        return element.start, element.end
    match = _SPAN.fullmatch(text)
    if not match or not int(match[1]) <= int(match[2] or match[1]) < length:
        raise InputError(
            f"span={text!r} is not a span of the sentence's {length} tokens",
            remedy='Write span="FIRST-LAST", counting from 0.',
        )
    return int(match[1]), int(match[2] or match[1]) + 1


def _phrases(element: _Element) -> list[ForcedPhrase]:
    def alternatives(key: str) -> list[str]:
        return text.split("||") if (text := element.attributes.get(key)) else []

    translations = alternatives("translation") + alternatives("english")
    try:
        probabilities = [*map(float, alternatives("prob"))] or [1.0] * len(translations)
    except ValueError:
        raise InputError(f"prob={element.attributes['prob']!r} is not numbers") from None
    if len(probabilities) != len(translations):
        raise InputError(
            f"<{element.name}> has {len(translations)} translations "
            f"and {len(probabilities)} probabilities",
            remedy="Give as many of each, with || between them.",
        )
    if translations and element.start == element.end:
        raise InputError(f"<{element.name}> has a translation, and holds no words")
    return [
        ForcedPhrase(element.start, element.end, translation, probability)
        for translation, probability in zip(translations, probabilities, strict=True)
    ]
