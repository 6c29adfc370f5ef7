"""Cookies, web storage, and the profile folders that keep them on disk."""
