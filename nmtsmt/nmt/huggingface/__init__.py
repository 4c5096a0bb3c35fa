"""Hugging Face translation models, as generators and scorers of raw text."""
