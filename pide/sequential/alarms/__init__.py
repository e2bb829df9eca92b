"""Charts as they run: observations in, alarms out."""
