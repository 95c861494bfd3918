"""Background work that the ledger calls for."""
