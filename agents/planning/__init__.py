"""Exact planning on the tabular model."""
