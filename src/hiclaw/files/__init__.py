"""File bodies, stored under their hash."""
