"""The public clients."""
