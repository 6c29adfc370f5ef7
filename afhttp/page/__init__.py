"""What stages do to a live page: act, navigate, find, observe."""
