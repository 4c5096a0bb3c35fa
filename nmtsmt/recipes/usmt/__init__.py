"""The recipe kind ``usmt``: a phrase-based translator from monolingual text alone."""

from nmtsmt.recipes.usmt.graph import plan
from nmtsmt.recipes.usmt.schema import Recipe

__all__ = ["Recipe", "plan"]
