"""Transformer translation: training, search and rescoring."""
