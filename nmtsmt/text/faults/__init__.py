"""Faults of training text that would waste a run: slips, wrong languages and overlap."""
