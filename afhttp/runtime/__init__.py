"""The `Run` that a stage is handed, and its services."""
