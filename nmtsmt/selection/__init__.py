"""Choosing one translation from many."""
