"""The local web page and MCP over HTTP."""
