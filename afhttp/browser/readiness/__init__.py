"""Deciding when a page has finished loading."""
