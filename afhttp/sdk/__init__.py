"""The Python interface. The daemon and the command line call it too."""
