"""Test sets in WMT's XML and in NIST's SGML: reading them, joining them, and submissions."""
