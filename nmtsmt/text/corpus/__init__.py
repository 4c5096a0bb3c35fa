"""Translation memories, catalogues and tables, read into train, dev and test sets."""
