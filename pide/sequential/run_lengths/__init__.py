"""`evaluate` and `design` for charts: a model as the solver's charts, and the best thresholds."""
