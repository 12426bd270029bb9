"""The figures, each a function from a result to a matplotlib figure."""
