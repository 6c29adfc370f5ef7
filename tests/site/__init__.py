"""The loopback web that the tests and the benchmark fetch."""
