"""What agents remember, and the search of it."""
