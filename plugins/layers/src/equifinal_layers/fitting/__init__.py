"""Fitting the constants of a formula whose shape is given."""
