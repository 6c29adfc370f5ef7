"""Style sheets on the HTTP path."""
