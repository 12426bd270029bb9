"""What a learner promises: it is a scikit-learn estimator."""

from typing import Any, Protocol, Self


class Learner(Protocol):
    """Any scikit-learn regressor or classifier.

    Its options are its constructor's arguments, described in the `Parameters` section of its
    docstring. It may add:

    - `predict_interval(X, level=0.95)`, which returns `(n, 2)`;
    - `describe()`, which returns what it learned as text;
    - `plot(X, y)`, which returns a matplotlib figure.

    docs/fit.md lists what else `equifinal fit` makes use of.
    """

    def fit(self, X: Any, y: Any) -> Self: ...

    def predict(self, X: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
