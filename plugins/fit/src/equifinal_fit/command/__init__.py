"""`equifinal fit`."""
