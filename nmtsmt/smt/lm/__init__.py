"""N-gram language models: estimation, compiling and queries."""
