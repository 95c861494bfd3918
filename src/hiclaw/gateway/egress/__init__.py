"""What sandboxes may reach on the network."""
