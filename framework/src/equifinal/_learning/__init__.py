"""Fitting, judging and storing any learner."""
