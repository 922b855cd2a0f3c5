"""The built-in families of tasks. Each has a layout reader, rules, a `Task` and a drawing."""
