"""Phrase-based translation: training, decoding and the decode-and-tune loop."""
