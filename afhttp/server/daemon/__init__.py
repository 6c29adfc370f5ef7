"""A session's daemon, on a local socket."""
