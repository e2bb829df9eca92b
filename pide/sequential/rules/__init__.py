"""When to stop: a class for each rule. `rule_table` finds one by its name."""
