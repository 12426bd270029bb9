"""Errors in equations, which leave room for the host to name the study file and its section."""

from equifinal import InputError


def fault(problem: str, place: str) -> InputError:
    """An error at a `place` within the model, such as a line of its equations."""
    return InputError(f"{place}: {problem}")
