"""From options and a pipeline file to a compiled job."""
