"""The sections that every kind of study shares, each with its figures."""
