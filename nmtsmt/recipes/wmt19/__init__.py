"""The NICT system of WMT19 (Marie et al., 2019): SMT and NMT lists, merged and reranked."""

from nmtsmt.recipes.wmt19.graph import plan
from nmtsmt.recipes.wmt19.schema import Recipe

__all__ = ["Recipe", "plan"]
