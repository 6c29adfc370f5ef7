"""Removing and repairing markup before it becomes Markdown."""
