"""Lines in and out, errors, progress, the registry and n-best lists."""
