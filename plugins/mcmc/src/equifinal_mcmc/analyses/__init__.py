"""Checks of a model with a formal likelihood, which are stored with its result."""
