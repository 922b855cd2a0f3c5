"""Scripted members: their minds, their intents, and the teams that they form."""
