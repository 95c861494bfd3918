"""Agents and people: their resources, packages, skills and settings."""
