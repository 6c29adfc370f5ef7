"""Reaching or starting a daemon, with the standard library alone."""
