"""Which tags close which."""

import re
from collections.abc import Sequence

from nmtsmt.text.fidelity.patterns import EMPHASIS_MARKS
from nmtsmt.text.fidelity.spans import Span

_TAG = re.compile(r"[<\[](?P<closes>/?)(?P<name>[\w:.-]++).*(?<!/)[>\]]", re.DOTALL)


def tag_pairs(text: str, spans: Sequence[Span]) -> dict[int, int]:
    """For the index of each span that opens or closes another, the index of that other."""
    pairs = {}
    unclosed: dict[str, list[int]] = {}
    for index, (start, end, kind) in enumerate(spans):
        tag = text[start:end]
        if kind == "link":
            name, closes = "[", tag[0] == "]"
        elif tag == "**" or tag in EMPHASIS_MARKS:
            name, closes = tag, bool(unclosed.get(tag))
        elif kind == "tag" and (match := _TAG.fullmatch(tag)):
            name, closes = match["name"].lower(), bool(match["closes"])
        else:
            continue
        same = unclosed.setdefault(name, [])
        if not closes:
            same.append(index)
        elif same:
            pairs[index] = same.pop()
            pairs[pairs[index]] = index
    return pairs
