"""The daemon: a warm engine behind a socket."""
