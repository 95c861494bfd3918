"""The only way out to model providers."""
