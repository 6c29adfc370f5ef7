"""A person steps into the browser: handoff secrets, the panel, and the displays behind it."""
