"""What language-model estimation and phrase scoring share: words, blocks of records, output."""
