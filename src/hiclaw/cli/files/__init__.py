"""The file store, and folders on the server's machine."""
