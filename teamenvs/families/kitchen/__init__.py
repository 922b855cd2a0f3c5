"""The kitchen: Overcooked, by the rules of Carroll and others (2019)."""
