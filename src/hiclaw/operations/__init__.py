"""What people and agents can do. Each operation authorises its caller inside one transaction."""
