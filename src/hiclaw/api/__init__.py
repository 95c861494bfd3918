"""HTTP routes: thin adapters over the operations."""
