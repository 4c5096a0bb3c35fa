"""What a translation keeps of its line: protected spans, sentences, white space and case."""
