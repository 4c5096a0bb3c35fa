"""Filling what is untranslated in gettext catalogues and XLIFF files."""
