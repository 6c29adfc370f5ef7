"""Responses and DOM snapshots in; Markdown, text, structure and evidence out. No network and no browser."""
