"""Whose cookies a call uses, in which browser and in which tabs."""
