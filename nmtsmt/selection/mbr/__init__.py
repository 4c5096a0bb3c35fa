"""Minimum Bayes risk selection: the candidate that agrees most with the others."""
