"""Small networks that weigh the measures of ``evidence``. ``benchmarks/junk.py`` fits them.

Each has a row of weights for each measure, one hidden layer, and gives the log odds of a fault.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from nmtsmt.checks.evidence import Cases

NETWORKS_FILE = Path(__file__).with_suffix(".json")


def odds_of(fault: str, cases: Cases, texts: int) -> np.ndarray:
    """For each of the texts, the sum of the odds of its cases."""
    network = _networks()[fault]
    table = np.array([*cases.measures.values()], np.float64)
    weights = np.array([network[name] for name in cases.measures])
    # Unlike a matrix product, this sums a case in the same order however many there are.
    hidden = np.tanh(np.einsum("mc,mh->ch", table, weights) + network["hidden biases"])
    odds = np.exp((hidden * network["outputs"]).sum(axis=1) + network["bias"])
    return np.bincount(cases.text, odds, texts)


@cache
def _networks() -> dict[str, dict[str, list[float]]]:
    return json.loads(NETWORKS_FILE.read_bytes())
