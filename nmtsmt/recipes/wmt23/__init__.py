"""The NAIST-NICT system of WMT23 (Deguchi et al., 2023): diverse lists, DrNMT, then MBR."""

from nmtsmt.recipes.wmt23.graph import plan
from nmtsmt.recipes.wmt23.schema import Recipe

__all__ = ["Recipe", "plan"]
