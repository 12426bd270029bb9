"""The classifier's options. `C45Classifier` says what each one means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import attrs

from equifinal import options_of

Grading: TypeAlias = int | Literal["mdl"] | Sequence[float]
Gradings: TypeAlias = Grading | Mapping[str, Grading]
TargetGrading: TypeAlias = int | Literal["given"] | Sequence[float]


_LIMITS: dict[str, dict[str, float]] = {
    "confidence": {"above": 0, "at most": 0.5},
    "min_cases": {"above": 0},
    "max_depth": {"at least": 1},
    "min_gap": {"at least": 0, "below": 1e300},
}


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """As scikit-learn requires, they are kept as given, and checked only when they are used."""

    confidence: float = 0.25
    min_cases: float = 2
    criterion: Literal["gain-ratio", "gain"] = "gain-ratio"
    prune: bool = True
    subtree_raising: bool = True
    max_depth: int | None = None
    min_gap: float = 0.0
    nominal: Sequence[str | int] | None = None
    grades: Gradings | None = None
    target_grades: TargetGrading | None = None
    grade_splits: Literal["binary", "multiway"] = "binary"
    first_split: str | int | None = None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    def _checked_options(self) -> "Options":
        changed = (x for x in _OPTIONS if getattr(self, x.name) is not x.default)
        return Options(**{x.name: x.checked(getattr(self, x.name)) for x in changed})


_OPTIONS = [attrs.evolve(x, limits=_LIMITS.get(x.name, {})) for x in options_of(Options).values()]
