"""Drivers for Marian: training, n-best decoding and rescoring."""
