"""The stages between a URL and its document."""
