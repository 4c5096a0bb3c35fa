"""A finished model folder: load it, translate."""
