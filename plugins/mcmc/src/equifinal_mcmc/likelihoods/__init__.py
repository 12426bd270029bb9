"""Formal likelihoods: densities of the observations around a simulation."""
