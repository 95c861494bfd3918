"""Who a caller is, and what waits for a person's approval."""
