"""Evaluation, ablation and the report."""
