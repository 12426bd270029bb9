"""The classifier's options, checked. `C45Classifier` says what each one means."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import attrs

from equifinal import option

Grading: TypeAlias = int | Literal["mdl"] | Sequence[float]
Gradings: TypeAlias = Grading | Mapping[str, Grading]
TargetGrading: TypeAlias = int | Literal["given"] | Sequence[float]
Criterion: TypeAlias = Literal["gain-ratio", "gain"]


@attrs.frozen(kw_only=True)
class Options:
    confidence: float = option(above=0, at_most=0.5)
    min_cases: float = option(above=0)
    criterion: Criterion = option()
    prune: bool = option()
    subtree_raising: bool = option()
    max_depth: int | None = option(at_least=1)
    min_gap: float = option(at_least=0, below=1e300)
    nominal: Sequence[str | int] | None = option()
    grades: Gradings | None = option()
    target_grades: TargetGrading | None = option()


@attrs.frozen
class GraderOptions:
    grades: Gradings = option()
