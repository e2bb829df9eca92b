"""When to stop: a class for each rule, and the table that finds it by name."""
