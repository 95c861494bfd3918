"""The SQL ledger: schema, migrations and transactions."""
