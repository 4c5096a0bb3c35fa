"""The check of a recipe's text that comes before any step, in a run and in a dry run alike."""

from pathlib import Path

from nmtsmt.recipes.common import BaseRecipe


def check_text(recipe: BaseRecipe, work: Path) -> None:
    """Raise InputError if the recipe's text would waste the run. Nothing is written."""
