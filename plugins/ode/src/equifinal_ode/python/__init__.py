"""Right-hand sides in Python: compiled where they can be traced, and else called back."""
