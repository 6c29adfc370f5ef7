"""A stage for each artifact."""
