"""Priors beyond the common closed forms."""
