"""The MCP server. Its caller is a model, which gets no operator-only option."""
