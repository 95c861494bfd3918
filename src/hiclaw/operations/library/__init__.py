"""Skills, packages and templates."""
