"""The session commands, which pipelines use too."""
