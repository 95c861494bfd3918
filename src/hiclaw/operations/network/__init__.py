"""What sandboxes may reach, and what they publish."""
