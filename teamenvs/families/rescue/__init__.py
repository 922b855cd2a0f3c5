"""Responders drive between places to save people: Flood and Blackout."""
