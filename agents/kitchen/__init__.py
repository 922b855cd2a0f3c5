"""Who cooks: scripted cooks, and the agents that Carroll and others published."""
