"""Unsupervised SMT: phrases, vectors, their mapping, induced tables and refinement."""
