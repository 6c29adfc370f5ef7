"""A warm engine behind a socket: a session's daemon, or a host with an HTTP listener."""
