"""Combine machine-translation systems into something better than the best of them."""
