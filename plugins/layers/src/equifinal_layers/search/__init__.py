"""Finding the skeleton of a formula."""
