"""What makes a regressor's answer independent of its columns' units."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from equifinal import Floats
from equifinal_fit import Storable, input_names, set_inputs

_SCALES = "input_mean_", "input_scale_", "target_mean_", "target_scale_"


class StandardisingRegressor(MultiOutputMixin, RegressorMixin, Storable, BaseEstimator):
    """A subclass sees inputs and targets in standard deviations, both as columns."""

    n_features_in_: int

    @abstractmethod
    def _learn(self, X: Floats, y: Floats) -> dict[str, Any]:
        """All that `_adopt` needs, in a form that can be saved."""

    @abstractmethod
    def _adopt(self, learned: dict[str, Any]) -> None: ...

    @abstractmethod
    def _predict(self, X: Floats) -> Floats: ...

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(
            self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        columns, self.target_shape_ = y.reshape(len(y), -1).astype(float), y.shape[1:]
        inputs, targets = StandardScaler().fit(X), StandardScaler().fit(columns)
        self.input_mean_, self.input_scale_ = inputs.mean_, inputs.scale_
        self.target_mean_, self.target_scale_ = targets.mean_, targets.scale_
        self.learned_ = self._learn(inputs.transform(X), targets.transform(columns))
        self._adopt(self.learned_)
        return self

    def predict(self, X: Any) -> Floats:
        inputs = self._inputs(X)
        return self._in_units(self._predict(inputs))

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return (X - self.input_mean_) / self.input_scale_

    def _in_units(self, y: Floats) -> Floats:
        y = y.reshape(len(y), -1) * self.target_scale_ + self.target_mean_
        return y.reshape(len(y), *self.target_shape_)

    def to_dict(self) -> dict[str, Any]:
        kept = {key: getattr(self, key) for key in (*_SCALES, "target_shape_", "learned_")}
        return kept | {"inputs": input_names(self), "named": hasattr(self, "feature_names_in_")}

    def restore(self, fitted: dict[str, Any]) -> None:
        set_inputs(self, fitted["inputs"] if fitted["named"] else len(fitted["inputs"]))
        for key in _SCALES:
            setattr(self, key, np.array(fitted[key], float))
        self.target_shape_, self.learned_ = fitted["target_shape_"], fitted["learned_"]
        self._adopt(self.learned_)
