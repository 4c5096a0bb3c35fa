"""Tokenising, truecasing, filters and subwords."""
