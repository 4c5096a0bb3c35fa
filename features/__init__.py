"""Scores of a hypothesis: one class each, given its model as a scorer object."""
