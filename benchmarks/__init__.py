"""Measurements: speed against peers, conformance against public data, and repeat runs."""
