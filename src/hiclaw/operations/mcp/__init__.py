"""MCP servers, and who may call which of their tools."""
