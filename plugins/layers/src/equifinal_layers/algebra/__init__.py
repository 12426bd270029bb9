"""Formulas as trees: building, rewriting, reading and writing them."""
