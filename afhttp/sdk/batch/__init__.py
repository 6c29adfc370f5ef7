"""Many URLs in one run: `fetch-many` and `crawl`."""
