"""What models can call. Each tool is a thin adapter over a sandbox or an operation."""
