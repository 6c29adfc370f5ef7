"""The fast path: one request and its redirects, with no browser."""
