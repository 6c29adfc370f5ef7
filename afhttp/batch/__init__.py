"""`fetch-many` and `crawl`: many fetches, one folder, and resuming."""
