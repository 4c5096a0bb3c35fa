"""Evaluation, significance, ablation and the report."""
