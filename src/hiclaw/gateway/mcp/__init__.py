"""Tools of MCP servers and REST APIs, offered to agents without their credentials."""
