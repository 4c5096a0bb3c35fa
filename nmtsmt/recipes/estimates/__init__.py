"""Rough time, memory and disk for the steps of a recipe, before any has run."""
