"""The words that every layer shares: options, results, artifacts, error codes and redaction."""
