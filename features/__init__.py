"""Scores of a hypothesis: a module and an entry in ``registry`` for each."""
