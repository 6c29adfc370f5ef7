"""What may be sent, where, and through which proxy."""
