"""Letting a person use the browser: handoff secrets, the web panel, and the displays behind it."""
