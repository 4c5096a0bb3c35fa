"""From word-aligned text to tables and operation sequences, in Moses' formats."""
