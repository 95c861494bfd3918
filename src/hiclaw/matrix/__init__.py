"""The bridge between the ledger and a Matrix homeserver."""
