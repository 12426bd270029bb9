"""Fitting the constants of a formula whose skeleton is given."""
