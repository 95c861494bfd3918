"""The Markdown that every new agent starts with."""
