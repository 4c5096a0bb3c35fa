"""What a faithful translation keeps of its source, and adds nothing to."""
