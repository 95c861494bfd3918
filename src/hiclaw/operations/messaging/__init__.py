"""Rooms, and what is said and sent in them."""
