"""Drivers for Moses, mgiza and lmplz."""
