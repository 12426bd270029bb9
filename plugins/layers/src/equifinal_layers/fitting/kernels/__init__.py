"""The compiled code: an interpreter of formulas, and least squares on it."""
