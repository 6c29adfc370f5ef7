"""Compiles stages into a graph and runs it under one deadline. It knows no HTTP and no browser."""
