"""Translating words by their letters."""
