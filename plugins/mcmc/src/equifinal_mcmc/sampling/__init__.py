"""The emcee sampler: search, proposals, walkers, and the checks that end a run."""
