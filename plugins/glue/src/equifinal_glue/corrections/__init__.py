"""Models that wrap a model, to allow for errors in its inputs and in its structure."""
