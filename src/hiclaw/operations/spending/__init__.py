"""Models and their providers, keys, budgets and usage."""
