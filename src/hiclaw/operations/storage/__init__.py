"""Stored files: their versions, rights, leases and quotas."""
