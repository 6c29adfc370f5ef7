"""Recognising pages that need a browser or a person."""
