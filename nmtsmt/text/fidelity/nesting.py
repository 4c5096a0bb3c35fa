"""Which tags close which."""

import re
from collections.abc import Sequence

_TAG = re.compile(r"[<\[](?P<closes>/?)(?P<name>[\w:.-]+)(?s:.*)(?<!/)[>\]]")


def tag_pairs(tags: Sequence[str]) -> dict[int, int]:
    """For each tag that opens or closes another of them, the index of that other."""
    pairs = {}
    unclosed: dict[str, list[int]] = {}
    for index, tag in enumerate(tags):
        if match := _TAG.fullmatch(tag):
            same = unclosed.setdefault(match["name"].lower(), [])
            if not match["closes"]:
                same.append(index)
            elif same:
                pairs[index] = same.pop()
                pairs[pairs[index]] = index
    return pairs
