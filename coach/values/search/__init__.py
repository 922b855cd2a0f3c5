"""Values with no table: a schedule of the task's sub-tasks, and what it loses while members are off it."""
