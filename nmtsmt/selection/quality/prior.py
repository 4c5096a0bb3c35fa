"""The built-in weights. ``benchmarks/human_choice.py`` fits them; their file credits the data."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel

PRIOR_FILE = Path(__file__).with_suffix(".json")

SPREAD = 0.6
"""How far an output's errors lie from its segment's mean, as a share of the average output's.

Costs are such shares, and ratings on any scale are brought to this spread.
"""


class Prior(BaseModel, frozen=True):
    """Named weights of inputs and traits, with and without references, and of ``doubts``."""

    credit: str = ""
    without_references: dict[str, float]
    with_references: dict[str, float]
    confidence: dict[str, float]


@cache
def built_in_prior() -> Prior:
    """The prior that nmtsmt ships."""
    return Prior.model_validate_json(PRIOR_FILE.read_bytes())
