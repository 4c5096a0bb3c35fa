"""Quality estimation: models that score a translation from its source, without a reference."""
