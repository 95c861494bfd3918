"""The hiclaw command."""
