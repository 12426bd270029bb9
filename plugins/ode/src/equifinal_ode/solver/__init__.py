"""The solver, as routines that are compiled together with each model."""
