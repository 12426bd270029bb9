"""Sampling a posterior whose groups are independent, given the parameters that they share."""
