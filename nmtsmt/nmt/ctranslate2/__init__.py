"""Beam search with CTranslate2, for our models and for Hugging Face ones."""
