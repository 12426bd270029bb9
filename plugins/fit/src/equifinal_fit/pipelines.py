"""A scikit-learn Pipeline hides all that its last step can do beyond `predict`."""

from typing import Any

from sklearn.pipeline import Pipeline

from equifinal import Floats


def last_step(learner: Any) -> Any:
    """Any other learner is its own last step."""
    return last_step(learner[-1]) if isinstance(learner, Pipeline) else learner


def prefix(learner: Any) -> str:
    """Of the last step's options, and of its arguments to `fit`."""
    return f"{learner.steps[-1][0]}__{prefix(learner[-1])}" if isinstance(learner, Pipeline) else ""


def transformed(learner: Any, X: Any) -> Any:
    """The inputs as the last step gets them."""
    if not isinstance(learner, Pipeline):
        return X
    for _, step in learner.steps[:-1]:
        X = step.transform(X) if hasattr(step, "transform") else X
    return transformed(learner[-1], X)


def predict_interval(learner: Any, X: Any, level: float = 0.95, **options: Any) -> Floats:
    """The intervals of a fitted learner, or of the last step of a fitted Pipeline."""
    return last_step(learner).predict_interval(transformed(learner, X), level=level, **options)
