"""Environments: the episodes in play, the APIs in front of them, and wrappers."""
