"""Translations that the user knows already: glossaries and translation memories."""
