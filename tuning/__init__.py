"""KB-MIRA, MERT, PRO and minimum risk: arrays in, weights out."""

from nmtsmt.core.registry import Registry
from nmtsmt.tuning.problem import Optimizer, Problem

__all__ = ["OPTIMIZERS", "Optimizer", "Problem"]

OPTIMIZERS: Registry[type[Optimizer]] = Registry(
    "optimizer",
    "nmtsmt.optimizers",
    {
        "kbmira": "nmtsmt.tuning.kbmira:KbMira",
        "mert": "nmtsmt.tuning.mert:Mert",
        "pro": "nmtsmt.tuning.pro:Pro",
        "risk": "nmtsmt.tuning.risk:MinimumRisk",
    },
)
