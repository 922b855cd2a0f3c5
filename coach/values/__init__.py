"""What a joint intent is worth, and so what advice would gain."""
