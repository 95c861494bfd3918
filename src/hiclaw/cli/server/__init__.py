"""Running the server and looking after its data."""
