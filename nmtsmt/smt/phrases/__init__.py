"""From word-aligned text to word, phrase and reordering tables in Moses' formats."""
