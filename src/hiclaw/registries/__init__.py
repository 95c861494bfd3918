"""Fetching skills, packages and templates from outside."""
