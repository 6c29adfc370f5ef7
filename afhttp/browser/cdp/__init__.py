"""The DevTools protocol: connections, sessions and their errors."""
