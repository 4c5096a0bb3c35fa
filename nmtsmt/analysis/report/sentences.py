"""The report's sentences as compact JSON, cut down to what keeps the file small."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from nmtsmt.metrics import Chrf
from nmtsmt.metrics.statistics import References

_MOST_BYTES = 8_000_000
_BYTES_PER_OUTPUT = 12  # Beside its text: quotes, commas, its number and its score.


@dataclass(frozen=True)
class Sentences:
    """One set's text. ``outputs`` has the result, its baseline, then the others from best to worst.

    A segment's ``reasons`` may have ``origins``, ``pieces`` (pairs of a system and its text), and a
    ``rival`` text with its ``rival_name`` and the ``margins`` of each of ``groups`` over it.
    """

    name: str
    ids: Sequence[int | str]
    sources: Sequence[str]
    references: References
    outputs: Mapping[str, Sequence[str]]
    reasons: Sequence[Mapping[str, Any]] = ()
    groups: Sequence[str] = ()


def sentence_data(sets: Sequence[Sentences]) -> str:
    """JSON that is safe inside a script element. Sets share the space; small ones go in whole."""
    packed, left = {}, _MOST_BYTES
    order = sorted(range(len(sets)), key=lambda number: sum(map(len, sets[number].sources)))
    for done, number in enumerate(order):
        packed[number] = _json(_pack(sets[number], left // (len(sets) - done)))
        left -= len(packed[number].encode())
    return f"[{','.join(packed[number] for number in range(len(sets)))}]"


def _pack(sentences: Sentences, budget: int) -> dict[str, Any]:
    """The worst systems are the first to go, and then the last segments."""
    reasons = sentences.reasons or [{}] * len(sentences.sources)
    references = zip(*sentences.references, strict=True)
    rows: list[list[Any]] = [
        list(row) for row in zip(sentences.ids, sentences.sources, references, reasons, strict=True)
    ]
    costs = [_size(row) + 8 for row in rows]
    texts: list[dict[str, int]] = [{} for _ in rows]
    systems: list[str] = []
    for name, lines in sentences.outputs.items():
        extra = [
            _BYTES_PER_OUTPUT + (0 if line in seen else _size(line))
            for line, seen in zip(lines, texts, strict=True)
        ]
        if len(systems) >= 2 and sum(costs) + sum(extra) > budget:
            break
        systems.append(name)
        costs = [cost + more for cost, more in zip(costs, extra, strict=True)]
        for line, seen in zip(lines, texts, strict=True):
            seen.setdefault(line, len(seen))

    kept = sum(total <= budget for total in accumulate(costs))
    chrf = Chrf()
    lists = [list(seen) for seen in texts]
    statistics = chrf.statistics(lists, sentences.references)
    scores = iter(chrf.scores(statistics, sentence=True).round(1).tolist())
    for number, row in enumerate(rows[:kept]):
        which = [texts[number][sentences.outputs[name][number]] for name in systems]
        row += [lists[number], [next(scores) for _ in lists[number]], which]
    return {
        "name": sentences.name,
        "systems": systems,
        "groups": list(sentences.groups),
        "allSegments": len(rows),
        "allSystems": len(sentences.outputs),
        "rows": rows[:kept],
    }


def _json(value: Any) -> str:
    """Without ``<``, no text can end the element or open a comment."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def _size(value: Any) -> int:
    return len(_json(value).encode())
