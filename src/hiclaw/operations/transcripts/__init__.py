"""Agents' conversations, and the books of each turn."""
