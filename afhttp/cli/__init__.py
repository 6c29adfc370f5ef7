"""The command line: one parser, its commands, and their output."""
