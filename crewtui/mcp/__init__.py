"""The MCP server: a front end on `Session` for coding assistants, which have no screen and little room to read."""
