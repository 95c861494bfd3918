"""What agents reach through the gateway, and what it costs."""
