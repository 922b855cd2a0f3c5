"""Experiments that set the coach and the scripted teams side by side."""
