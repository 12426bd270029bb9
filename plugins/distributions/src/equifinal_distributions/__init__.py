"""Priors beyond the common closed forms."""

__all__: list[str] = []  # Each is used by its name in a prior's text.
