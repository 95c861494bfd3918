"""Dates and amounts for subscriptions."""
