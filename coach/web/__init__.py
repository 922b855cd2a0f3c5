"""Socratic: people play in the browser with a live coach, alone or as participants in a study."""
