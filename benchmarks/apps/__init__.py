"""Software that other people wrote, run on loopback: `make apps`."""
