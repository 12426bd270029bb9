"""The dataset in a result, which stands in for the files that it was read from."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from .._contracts.model import Model, StudyNames
from .data import Data
from .dataset import Cells, Dataset
from .non_detects import NonDetects
from .tables import distinct, divided


@attrs.frozen(eq=False)
class StoredTables:
    data: Data
    stored: Dataset
    checksum: str

    def names(self, scored: Sequence[str]) -> StudyNames:
        return StudyNames(
            observed=distinct([[*self.stored.cells, *scored]]),
            columns=(*self.stored.inputs, *self.stored.labels),
            levels=lambda name: distinct([self.stored.labels[name].tolist()]),
        )

    def check_columns(self) -> None:
        """They were checked before they were stored."""

    def check_used(self, dataset: Dataset) -> None:
        """Only what was used was stored."""

    def non_detects(self, outputs: Sequence[str]) -> list[NonDetects]:
        """Only those that still stand at the limit can be told."""
        limit = self.data.detection_limit
        return [] if limit is None else [NonDetects(x, np.array([limit]), limit) for x in outputs]

    def holds(self, columns: Iterable[str]) -> bool:
        kept = next(iter(self.stored.cells.values())).columns
        return all(name in kept or name in self.stored.inputs for name in columns)

    def dataset(self, models: Sequence[Model], columns: Sequence[str]) -> Dataset:
        def completed(cells: Cells) -> Cells:
            inputs = {name: values[cells.rows] for name, values in self.stored.inputs.items()}
            return attrs.evolve(cells, columns={x: {**inputs, **cells.columns}[x] for x in columns})

        cells = {output: completed(each) for output, each in self.stored.cells.items()}
        timed = self.stored.timed or self.data.start is not None
        return divided(attrs.evolve(self.stored, cells=cells, timed=timed), self.data)
