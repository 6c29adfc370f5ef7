"""The built-in pipelines, as YAML files."""
