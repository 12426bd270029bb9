"""Gaussian-process regression with settings that need no tuning."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from equifinal import Floats, InputError
from equifinal_fit import check_level, input_names

from .standardising import StandardisingRegressor

MOST_ROWS = 10_000
_TUNING_ROWS, _TUNING_TARGETS = 400, 4
_CELLS_AT_ONCE = 2**18


def _minimised(objective: Any, start: Floats, bounds: Any) -> tuple[Floats, float]:
    """L-BFGS-B's first step is as long as the gradient. Unless that is scaled, it lands in a
    corner where all is noise, and stays there."""
    scale = max(float(np.linalg.norm(objective(start)[1])), 1)

    def scaled(theta: Floats) -> tuple[float, Floats]:
        value, gradient = objective(theta)
        return value / scale, gradient / scale

    limits: Any = {"ftol": 1e-3 / scale, "gtol": 1e-2 / scale, "maxfun": 100}
    found = minimize(scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    return found.x, found.fun * scale


class GaussianProcess(StandardisingRegressor):
    """A smooth function of any shape, with intervals (Rasmussen and Williams, 2006).

    The kernel is Matérn's, with a length scale for each input, plus noise. These maximise the
    marginal likelihood of up to 400 rows. Several targets share the kernel of the first four.

    Parameters
    ----------
    smoothness : float, default=2.5
        Matérn's nu: 0.5, 1.5, 2.5, or inf for the squared exponential.
    """

    def __init__(self, smoothness: float = 2.5) -> None:
        self.smoothness = smoothness

    def _kernel(self) -> Any:
        if self.smoothness not in (0.5, 1.5, 2.5, np.inf):
            raise InputError(f"`smoothness` is 0.5, 1.5, 2.5 or inf, not {self.smoothness!r}.")
        lengths = np.full(self.n_features_in_, 2 * np.sqrt(self.n_features_in_))
        signal = ConstantKernel(1, (1e-4, 1e5)) * Matern(lengths, (0.02, 1e4), self.smoothness)
        return signal + WhiteKernel(0.05, (1e-8, 2))

    def _learn(self, X: Floats, y: Floats) -> dict[str, Any]:
        if len(X) > MOST_ROWS:
            raise InputError(
                f"a Gaussian process takes at most {MOST_ROWS:,} rows, and has {len(X):,}. Give "
                "it fewer, as by `most_runs` in a study."
            )
        rows = np.random.default_rng(0).permutation(len(X))[:_TUNING_ROWS]
        with warnings.catch_warnings():  # A length at its bound only means that an input is idle.
            warnings.simplefilter("ignore", ConvergenceWarning)
            tuned = GaussianProcessRegressor(self._kernel(), optimizer=_minimised)
            tuned.fit(X[rows], y[rows, :_TUNING_TARGETS])
        return {"theta": tuned.kernel_.theta, "X": X, "y": y}

    def _adopt(self, learned: dict[str, Any]) -> None:
        kernel = self._kernel().clone_with_theta(np.array(learned["theta"], float))
        X, y = (np.array(learned[key], float) for key in "Xy")
        self.process_ = GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)

    def _blocks(self, X: Floats) -> list[Floats]:
        return np.array_split(X, 1 + len(X) * len(self.process_.X_train_) // _CELLS_AT_ONCE)

    def _predict(self, X: Floats) -> Floats:
        return np.concatenate([self.process_.predict(block) for block in self._blocks(X)])

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """For a new observation. The kernel is taken as known."""
        check_level(level)
        pairs = [self.process_.predict(x, return_std=True) for x in self._blocks(self._inputs(X))]
        mean, sd = map(np.concatenate, zip(*pairs, strict=True))
        ends = (mean + side * ndtri(0.5 + level / 2) * sd for side in (-1, 1))
        return np.stack([self._in_units(end) for end in ends], axis=-1)

    def describe(self: Self) -> str:
        kernel = self.process_.kernel_
        lengths = kernel.k1.k2.length_scale * self.input_scale_
        noise = ", ".join(f"{x:.3g}" for x in np.sqrt(kernel.k2.noise_level) * self.target_scale_)
        lines = [f"  {name}: {x:.3g}" for name, x in zip(input_names(self), lengths, strict=True)]
        heading = f"A Gaussian process, with noise of sd {noise}, and these length scales:"
        return "\n".join([heading, *lines])
