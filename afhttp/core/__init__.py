"""Carries out a fetch or a command, for the SDK, the daemon and the host alike."""
