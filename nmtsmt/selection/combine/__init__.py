"""Learned selection among several systems' outputs, and their fusion into new sentences."""
