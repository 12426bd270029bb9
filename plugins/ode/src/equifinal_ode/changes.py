"""Counts: outputs that are the change in a state over the interval that ends at each row."""

from typing import Any

import attrs
import numpy as np

from equifinal import Floats, StudyNames, option
from equifinal_equations import fault

from .experiments import Experiment
from .keys import keys_for


@attrs.frozen
class Change:
    TITLE = 'the change "{}"'

    name: str = option(help="The output.")
    of: str = option(help="The state or assigned name that changes.")
    over: float | None = option(None, "The interval, if not that between observations.", above=0)

    @property
    def title(self) -> str:
        return self.TITLE.format(self.name)

    def check(self, started: bool, wanted: bool, names: StudyNames) -> None:
        """Refuse a count whose intervals cannot be known."""
        if self.over and not started:
            raise fault('set "start" to the time at which counting begins.', self.title)
        if wanted and not (self.over or self.name in names.observed or names.has_column(self.name)):
            raise fault(
                f"name its column under [data], as in observed = {{ {self.name} = "
                '"COLUMN" }, or give the interval as "over".',
                self.title,
            )

    def since(self, experiment: Experiment) -> Floats:
        """When the interval of each row begins."""
        lengths = self.over or self._between_observations(experiment)
        return np.maximum(experiment.times - lengths, experiment.start)

    def _between_observations(self, experiment: Experiment) -> Floats:
        """A row with no count takes the length of the interval that it falls in, or the last."""
        counts, times = experiment.column(self.name), experiment.times
        problem = (
            f"this count stands at the start{experiment.within}, so it covers no time. Set "
            '"start" to the time at which its interval begins.'
        )
        experiment.refuse((times == experiment.start) & (np.abs(counts) > 0), self.name, problem)
        edges = np.unique(np.r_[experiment.start, times[~np.isnan(counts)]])
        if len(edges) == 1:
            problem = f'nothing is counted{experiment.within}. Give the interval as "over".'
            raise fault(problem, self.title)
        return np.diff(edges)[np.clip(np.searchsorted(edges, times), 1, len(edges) - 1) - 1]


def read_change(name: str, given: Any) -> Change:
    """From the name that changes, or a table with `of` and `over`."""
    with keys_for(Change, name, given, "the state that changes") as keys:
        return Change(name, **keys)


def difference(later: Floats, earlier: Floats) -> Floats:
    """The change, without what is only rounding: a count's mean must not dip below zero."""
    change = later - earlier
    return np.where((change < 0) & (change > -1e-14 * np.abs(later)), 0, change)
