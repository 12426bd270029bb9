"""Rewriting, reading and writing the trees of formulas."""
