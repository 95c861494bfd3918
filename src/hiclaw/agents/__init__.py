"""The native agent: its loop, prompts and tools."""
