"""Advising a team during play: the live filter, the strategies and the wrapper."""
