"""Tasks, and what gives them out or comes of them."""
