from hiclaw.agents.tools.tool import Tool

TOOLS: list[Tool] = []
