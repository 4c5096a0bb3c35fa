"""Model folders behind LibreTranslate's HTTP API."""
