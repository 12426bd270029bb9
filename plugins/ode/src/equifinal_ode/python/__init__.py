"""Right-hand sides in Python: compiled where they can be followed, and else called back."""
