"""The types and rules that every layer shares: options, results, artifacts, error codes and redaction."""
