"""Selection by the errors that people would find."""
