"""Identities: the cookies and the stored state that a call runs with."""
