"""A small model for the contract kit to wrap."""

import numpy as np

from equifinal import Floats, Model, component

RAIN = [0, 4, 9, 0, 0, 2, 0, 1]


def tank() -> Model:
    return component("model", {"use": _linear_tank, "outputs": ["flow"]})


def _linear_tank(rain: Floats, k: float) -> Floats:
    return np.convolve(rain, k * (1 - k) ** np.arange(len(rain)))[: len(rain)]
