"""Optimisers of linear weights: arrays in, weights out."""
