# For each promise, a server that breaks it on purpose. scripts/chaos installs what it needs.
exec pytest tests/sabotage/test_*.py "$@"
