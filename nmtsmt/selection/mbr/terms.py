"""How a utility is written: ``NAME[:MODEL][=WEIGHT]``."""

import math
from pathlib import Path
from typing import NamedTuple

from nmtsmt.core.errors import InputError


class Term(NamedTuple):
    """One utility of a mixture."""

    name: str
    model: str | None
    weight: float


def parse_term(text: str) -> Term:
    """Read ``NAME[:MODEL][=WEIGHT]``. A model's path may itself hold ``:`` and ``=``."""
    head, equals, tail = text.rpartition("=")
    try:
        utility, weight = (head, float(tail)) if equals else (text, 1.0)
    except ValueError:
        utility, weight = text, 1.0 if ":" in head else math.nan
    if not 0 < weight < math.inf:
        raise InputError(
            f"the weight in {text!r} is not a number above zero",
            remedy="Write a utility as NAME[:MODEL][=WEIGHT], like chrf=0.5.",
        )
    name, _, model = utility.partition(":")
    return Term(name, model or None, weight)


def with_model(term: str, model: str | Path | None) -> str:
    """``NAME:MODEL=WEIGHT`` with another model; without one, the term as it is."""
    name, _, weight = parse_term(term)
    return f"{name}:{model}={weight}" if model else term
