"""Finding the shape of a formula."""
