"""The system as a whole: its start, servers, switches and retention."""
