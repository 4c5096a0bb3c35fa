"""The decoder's native code: compiled tables, search, n-best lists and forced decoding."""
