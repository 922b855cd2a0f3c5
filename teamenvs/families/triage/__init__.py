"""Two medics, one victim, and a condition that neither can see."""
