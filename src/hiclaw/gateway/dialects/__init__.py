"""The wire formats that the gateway passes through, each read just far enough to meter it."""
