"""Values for a task that has rules, but no table and no sub-tasks: a small network, fitted to simulated play."""
