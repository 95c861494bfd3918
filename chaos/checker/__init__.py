"""Judges a finished run by its evidence alone. It uses only the standard library."""
