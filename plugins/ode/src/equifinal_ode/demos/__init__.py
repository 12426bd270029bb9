"""The examples for `equifinal demo`."""
