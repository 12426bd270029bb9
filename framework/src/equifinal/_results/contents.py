"""What a result holds, and `result.nc` stores."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints
from .._contracts.analysis import Finding
from .._contracts.measure import Direction, merit
from .._study.dataset import Dataset, whole_output
from .._study.structures import Structure
from .ensemble import Ensemble, SamplingReport

STANDARD_PROBABILITIES = (0.05, 0.5, 0.95)
_MOST_APART = 12
_CAVEATS = {
    "sample": "These runs are no probability sample: the bounds describe them, not the priors.",
    "ensemble": "This ensemble is an approximation: its members count equally, and its spread "
    "need not be the posterior's.",
    "optima": "These are optima, not a sample, so the simulation has no bounds.",
    "design": "This is a design, not a sample: it has no bounds and claims no uncertainty.",
}


def quantile_name(probability: float) -> str:
    """`q05` for 0.05, and `q97.5` for 0.975."""
    return f"q{probability * 100:02.10g}"


@attrs.frozen(eq=False)
class Bounds:
    """By output, `(rows after the warm-up, probabilities)`. All is NaN if no run has weight."""

    probabilities: Floats
    quantiles: Mapping[str, Floats]
    """With a formal likelihood, of what would be observed: these include the noise."""
    noise_free: Mapping[str, Floats]
    """Of the model's own values, for the outputs whose `quantiles` include noise."""
    errors: Mapping[str, Floats]
    """The Monte Carlo standard error of each quantile of the model's own values."""
    crps: Mapping[str, Floats]
    """One a cell of the output, warm-up included: NaN where nothing was observed and bounded."""
    pit: Mapping[str, Floats]
    """Like `crps`: the share of the predicted distribution that lies below the observation."""
    recordable: Mapping[str, Floats] = attrs.field(factory=dict)
    """For an output whose measure censors: each cell's lower and upper limit, as `(2, cells)`."""

    def at(self, output: str, probability: float) -> Floats:
        return self.quantiles[output][:, list(self.probabilities).index(probability)]

    def censored(self, output: str, observed: Floats) -> Floats:
        """The output's observations, with any that passes a limit put at that limit."""
        return np.clip(observed, *self.recordable.get(output, (-np.inf, np.inf)))


@attrs.frozen(eq=False, repr=False)
class Contents:
    record: Mapping[str, Any]
    """The resolved `study`, `checksums`, `versions`, and the `target` that was sampled."""
    data: Dataset
    ensemble: Ensemble
    sampling: SamplingReport
    bands: Bounds
    """The bounds as arrays."""
    findings: Mapping[str, Finding] = attrs.field(factory=dict)
    """What each analysis found, by its name."""

    @property
    def structure_names(self) -> list[str]:
        study = self.record["study"]
        if "structures" in study:
            return [structure["name"] for structure in study["structures"]]
        return [study["model"]["use"].rpartition(":")[2]]

    def chains(self, structure: int = 0) -> Ints:
        """The draws of the structure with this number as `(chains, steps)`; none if no chains."""
        own = self.sampling.chained.get(self.structure_names[structure], {})
        count = own.get("chains", self.ensemble.chains)
        if not count:
            return np.empty((0, 0), np.int64)
        return np.flatnonzero(self.ensemble.structures == structure).reshape(count, -1)

    @property
    def has_chains(self) -> bool:
        return bool(self.ensemble.chains or self.sampling.chained)

    def diagnostics(self, structure: int = 0) -> Mapping[str, Any]:
        """What the sampler said of the structure with this number."""
        said, names = self.sampling.diagnostics, self.structure_names
        return said if len(names) == 1 else said.get(names[structure], {})

    @property
    def models(self) -> list[dict[str, Any]]:
        """Each structure's model as it was recorded: `use`, and its options."""
        study, own = self.record["study"], attrs.fields_dict(Structure)
        if "structures" not in study:
            return [study["model"]]
        return [{key: x[key] for key in x if key not in own} for x in study["structures"]]

    @property
    def is_prediction(self) -> bool:
        """Whether its rows are other than those that weighed its runs."""
        return self.record.get("origin", {}).get("kind") == "prediction"

    @property
    def is_probability_sample(self) -> bool:
        """Whether its weighted draws stand for the prior times the likelihood."""
        return self.ensemble.kind == "sample" and self.record["target"]["ratio"] != "none"

    @property
    def caveat(self) -> str:
        """Unless it is a probability sample, a sentence on what its draws cannot claim."""
        return "" if self.is_probability_sample else _CAVEATS[self.ensemble.kind]

    @functools.cached_property
    def elements(self) -> dict[str, list[str]]:
        """By output, the names of its elements. One with no axes is its own only element."""
        axes, elements = self.record.get("axes", ()), dict[str, list[str]]()
        for name in self.data.cells:
            elements.setdefault(whole_output(name, axes), []).append(name)
        return elements

    @functools.cached_property
    def observed_elements(self) -> dict[str, list[str]]:
        """Of the `elements`, those that were observed."""
        observed = set(self.data.observed_outputs)
        found = {x: [y for y in names if y in observed] for x, names in self.elements.items()}
        return {output: names for output, names in found.items() if names}

    @functools.cached_property
    def outputs(self) -> dict[str, list[str]]:
        """As summaries name them, each with its elements: a large array whole, else one by one."""
        outputs: dict[str, list[str]] = {}
        for output, names in self.elements.items():
            outputs |= {output: names} if len(names) > _MOST_APART else {x: [x] for x in names}
        return outputs

    @functools.cached_property
    def maps(self) -> dict[str, Mapping[str, list[float]]]:
        """The outputs that have two axes of numbers, with the labels along those."""
        return {
            output: axes
            for output, axes in self.record.get("axes", {}).items()
            if len(axes) == 2 and output in self.elements
            if all(len(x) > 1 and not isinstance(x[0], str) for x in axes.values())
        }

    @functools.cached_property
    def categorical(self) -> set[str]:
        """The outputs whose observations a measure takes for classes, such as wet and dry."""
        classes = (x["outputs"] for x in self.record["scores"].values() if x.get("categorical"))
        return {whole_output(x, self.record["axes"]) for names in classes for x in names}

    @functools.cached_property
    def tested_outputs(self) -> list[str]:
        """Those of the `outputs` whose bounds can be held against observations."""
        every = self.observed_elements
        observed = {name for x in every.keys() - self.categorical for name in every[x]}
        return [output for output, names in self.outputs.items() if not observed.isdisjoint(names)]

    @property
    def leading_score(self) -> str:
        """The first that weighs the runs, or else the first of all."""
        return [*self.record["study"]["likelihood"], *self.ensemble.scores][0]

    @property
    def has_best(self) -> bool:
        """None is best if all failed, nor in a design with no likelihood and no observations."""
        observed = any(score["observed"] for score in self.record["scores"].values())
        judged = self.ensemble.kind != "design" or self.record["study"]["likelihood"] or observed
        return bool(judged) and not self.ensemble.failed.all()

    def direction(self, score: str) -> Direction:
        """Which values of this score are the better ones."""
        return self.record["scores"][score]["direction"]

    def best_score(self, name: str) -> float:
        """Of any run that did not fail."""
        scores = self.ensemble.scores[name]
        return float(scores[np.nanargmax(merit(scores, self.direction(name)))])

    def described(self, draw: int) -> dict[str, Any]:
        """One draw, as summaries give it."""
        values = {name: column[draw] for name, column in self.ensemble.parameters.items()}
        return {
            "draw": draw,
            "run": self.ensemble.run_ids[draw],
            "structure": self.structure_names[self.ensemble.structures[draw]],
            "parameters": {name: value for name, value in values.items() if not np.isnan(value)},
            "scores": {name: column[draw] for name, column in self.ensemble.scores.items()},
        }

    def cells_of(self, output: str) -> Ints:
        """Where `data.all_cells` has those of an element, or of every element of an output."""
        return self.data.all_cells.of(self.elements.get(output, [output]))

    def judged_cells(self, output: str, held_out: bool = False) -> Bools:
        """Which of an output's cells hold observations that were scored, or else held out."""
        return self._judged[held_out][self.cells_of(output)]

    def bounds_of(self, output: str, table: Mapping[str, Floats] | None = None) -> Floats:
        """`(elements, rows, probabilities)`, from the quantiles or another table of the `bands`."""
        table = self.bands.quantiles if table is None else table
        return np.array([table[name] for name in self.elements.get(output, [output])])

    def has_noise(self, output: str) -> bool:
        """Whether this output's bounds include the observations' noise."""
        return not self.bands.noise_free.keys().isdisjoint(self.elements.get(output, [output]))

    def of_cells(self, output: str, table: Mapping[str, Floats]) -> Floats:
        """The `crps` or the `pit` of the `bands`, for each of an output's cells."""
        return np.concatenate([table[name] for name in self.elements.get(output, [output])])

    def at_cells(self, output: str, which: Bools) -> tuple[Floats, Floats, Floats, Floats]:
        """The observation and the 5%, 50% and 95% bounds, of some of an output's cells."""
        every, cells = self.data.all_cells, self.cells_of(output)
        names, observed = self.elements.get(output, [output]), every.values[cells]
        if not self.bands.recordable.keys().isdisjoint(names):
            parts = [self.bands.censored(x, self.data.cells[x].values) for x in names]
            observed = np.concatenate(parts)
        elements = np.cumsum(cells == every.starts[every.outputs[cells]]) - 1
        bounds = self.bounds_of(output)[
            elements[which], every.rows[cells[which]] - self.data.warmup
        ]
        low, median, high = bounds.T[self.bands.probabilities.searchsorted(STANDARD_PROBABILITIES)]
        return observed[which], low, median, high

    def against_bounds(self, output: str, held_out: bool = False) -> tuple[Floats, Floats, Floats]:
        """The 5% bound, the observation and the 95% bound, of each of its `judged_cells`."""
        observed, low, _, high = self.at_cells(output, self.judged_cells(output, held_out))
        return low, observed, high

    @functools.cached_property
    def _judged(self) -> tuple[Bools, Bools]:
        """Of all cells, those scored and those held out. If no score has an output, all count."""
        data, every = self.data, self.data.all_cells
        scored, has_score = np.zeros((2, len(every.rows)), bool)
        for score in self.record["scores"].values():
            if score["observed"] and not self.is_prediction:
                rows, (first, last) = np.zeros(len(data), bool), score["rows"]
                rows[first : last + 1] = True
                rows[score.get("skipped", [])] = False
                cells = every.of(score["outputs"])
                scored[cells] |= rows[every.rows[cells]]
                has_score[cells] = True
        observed = ~np.isnan(every.values) & (every.rows >= data.warmup)
        held_out = data.held_out[every.rows]
        return observed & ~held_out & (scored | ~has_score), observed & held_out
