"""The rules for MCP servers, and for REST APIs that are offered as tools."""
