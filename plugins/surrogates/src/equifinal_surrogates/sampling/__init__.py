"""The `surrogate` sampler."""
