"""The further rules for formal measures: the score is a density, and the noise is drawn from it."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from .. import CENSORED, Floats, InputError, Observations
from .._engine.arguments import by_parameter
from ._arrays import TOLERANCE, expect_same, read_only, shaped
from ._measures import Bound, MeasureTrial
from ._quadrature import masses
from ._rule import Breach, Inapplicable, Refusal, expect, given, may_refuse, only_if

_DRAWS, _DRAWS_FOR_PANELS, _DRAWS_FOR_SCALE = 100_000, 10_000, 3_000_000
_MASS_TOLERANCE, _TAIL_TOLERANCE = 0.003, 0.015
_QUADRATURE_ERROR = 3e-4
_SERIES = 300
_LONGEST_SERIES = 12
_LARGEST_LEAD = 25
"""A likelihood ratio against the truth has a mean of at most 1, so by Markov's inequality its
logarithm passes this less than once in 1e10."""
_STANDARD_ERRORS = 7


@attrs.frozen(eq=False)
class Marginal:
    """One cell's density, summed up to each of `points`, beside draws of that cell."""

    inputs: dict[str, Any]
    points: Floats
    mass: Floats
    draws: Floats


class FormalTrial(MeasureTrial):
    """A measure's trial, with the draws that the rules for formal measures share."""

    def cells(self, which: Sequence[int], values: Any = np.nan) -> Observations:
        observed, which = self.observed, list(which)
        return attrs.evolve(
            observed,
            values=read_only(np.broadcast_to(values, len(which))),
            rows=read_only(observed.rows[which], np.int64),
            times=read_only(observed.times[which]),
            outputs=read_only(observed.outputs[which], np.int64),
            columns={name: read_only(column[which]) for name, column in observed.columns.items()},
        )

    def noise(self, which: Sequence[int], run: Floats, own: Floats, count: int, seed: int) -> Any:
        """`count` series that might be observed in these cells, around one run."""
        with may_refuse():
            draw = self.measure.noise(self.cells(which))
        simulated, owns = read_only(np.tile(run, (count + 1, 1))), np.tile(own, (count + 1, 1))
        owns[0] = self.own_at(0.97)  # This shows if one run's parameters serve the whole batch.
        arguments = by_parameter(self.measure.parameters, owns)
        drawn = draw(simulated, np.random.default_rng(seed), *arguments)
        drawn = shaped(drawn, simulated.shape, "(runs, cells)")[1:].copy()
        if not np.isfinite(drawn).all():
            raise Breach("Its noise is not finite.", drawn[~np.isfinite(drawn)][0], "numbers")
        return drawn

    def own_at(self, share: float) -> Floats:
        return self.parameters.at(np.full((1, len(self.parameters.space.names)), share))[0]

    def marginal(self, which: Sequence[int], share: float, count: int = _DRAWS) -> Marginal:
        """The last of these cells, given a draw of any before it."""
        run, own = self.perfect(self.observed)[list(which)], self.own_at(share)

        @functools.cache
        def log_density(*values: float) -> float:
            cells = self.cells(which[: len(values)], values)
            try:
                score = Bound(self.measure, cells)(run[None, : len(values)], own[None])[0]
            except Refusal:
                if values[-1] in draws:
                    raise
                return -np.inf
            return -np.inf if np.isnan(score) else score

        def density(values: Floats) -> Floats:
            return np.exp([log_density(*before, value) - known for value in values])

        inputs = {"simulated": run, **({"own": own} if len(own) else {})}
        with given(**inputs):
            draws = self.noise(which, run, own, count, 0)
            before = draws[0, :-1]
            log_density(*draws[0])  # If it refuses even this, no other value says anything.
            known = log_density(*before) if len(before) else 0
            inputs |= {"observed_before": before} if len(before) else {}
            return Marginal(inputs, *masses(density, draws[:, -1]), draws[:, -1])

    @functools.cached_property
    def marginals(self) -> list[Marginal]:
        last = len(self.observed.values) - 1
        return [self.marginal([0], 0.5), self.marginal([last], 0.15), self.marginal([last], 0.85)]

    def conditionals(self) -> Iterator[Marginal]:
        """A density of the whole series is the product of these, so a fault may start at any."""
        cells = len(self.observed.values)
        for length in range(2, cells + 1):
            if length <= _LONGEST_SERIES or length == cells:
                yield self.marginal(range(length), 0.7, _DRAWS_FOR_PANELS)

    @functools.cached_property
    def candidates(self) -> tuple[Floats, Floats]:
        """Runs and their own parameters, near enough to be mistaken for one another."""
        run, own = self.perfect(self.observed)[:_LONGEST_SERIES], self.own_at(0.5)
        spread = np.abs(self.noise(range(len(run)), run, own, _SERIES, 0) - run).mean(axis=0)
        room = np.where(run > 0, run / 2, np.inf)
        pairs = [(run - np.minimum(shift * spread, room), own) for shift in (0, 0.4, 1.2)]
        if self.parameters.space.names:
            pairs += [(run, self.own_at(share)) for share in (0.3, 0.7)]
        runs, owns = zip(*pairs, strict=True)
        return np.array(runs), np.array(owns)

    @functools.cached_property
    def candidate_scores(self) -> Floats:
        """`(the candidate that made a series, the series, the candidate that is scored)`."""
        runs, owns = self.candidates
        which = range(runs.shape[1])
        scores = np.empty((len(runs), _SERIES, len(runs)))
        for truth, (run, own) in enumerate(zip(runs, owns, strict=True)):
            for number, values in enumerate(self.noise(which, run, own, _SERIES, truth)):
                with given(drawn=values, simulated=run, own=own):
                    bound = Bound(self.measure, self.cells(which, values))
                    scores[truth, number] = bound(runs, owns)
                    if not np.isfinite(score := scores[truth, number, truth]):
                        raise Breach("Its own noise has no density.", score, "a finite score")
        return np.where(np.isnan(scores), -np.inf, scores)

    def likelihood_ratios(self) -> Iterator[tuple[dict[str, Any], Floats, Floats]]:
        """The log ratio of each other candidate to each true one, on series from either."""
        (runs, owns), scores = self.candidates, self.candidate_scores
        for truth, other in itertools.permutations(range(len(runs)), 2):
            inputs = {"true_run": runs[truth], "other_run": runs[other]}
            inputs |= {"true_own": owns[truth], "other_own": owns[other]} if owns.size else {}
            leads = scores[[truth, other], :, other] - scores[[truth, other], :, truth]
            yield inputs, leads[0], leads[1]


def pointwise_terms(trial: FormalTrial) -> None:
    """A formal measure's pointwise terms sum to its score, which is its log-likelihood."""
    only_if(trial.measure.formal, "it is informal")

    def holds(observed: Observations, simulated: Floats, own: Floats) -> None:
        scores = Bound(trial.measure, observed)(simulated, own)
        arguments = by_parameter(trial.measure.parameters, own)
        terms = trial.measure.pointwise(observed)(simulated, *arguments)
        total = shaped(terms, simulated.shape, "(runs, observations)").sum(axis=1)
        expect_same("The terms do not sum to the score.", total, scores, TOLERANCE)
        scores = scores[~np.isnan(scores)]
        logs = trial.log_likelihood(scores)
        expect_same("The log-likelihood is not the score.", logs, scores, TOLERANCE)

    trial.try_all(holds)


def noise_seeded(trial: FormalTrial) -> None:
    """Its noise is finite, needs no observed values, and is fixed by the generator it is given."""
    only_if(trial.measure.formal, "it is informal")
    run, own = trial.perfect(trial.observed), trial.own_at(0.5)
    with given(simulated=run, own=own):
        first, second = (trial.noise(range(len(run)), run, own, 20, seed=0) for _ in range(2))
        expect_same("The same seed gives other noise.", second, first)


def normalised(trial: FormalTrial) -> None:
    """Its density sums or integrates to one, within 0.003: for one observation alone, and for each
    of the first 12 and the last, given all those before it."""
    only_if(trial.measure.formal, "it is informal")
    for marginal in itertools.chain(trial.marginals, trial.conditionals()):
        total, problem = marginal.mass.sum(), "The density's total is wrong. Is a constant missing?"
        with given(**marginal.inputs):
            expect(abs(total - 1) <= _MASS_TOLERANCE, problem, total, 1)


def noise_agrees(trial: FormalTrial) -> None:
    """Its noise follows its density: the shares of 3,000,000 draws of one cell in many intervals
    are within 0.0003 + 7 standard errors, and so are the likelihood ratios of whole series."""
    only_if(trial.measure.formal, "it is informal")
    middle, *others = trial.marginals
    with given(**middle.inputs):
        run, own = middle.inputs["simulated"], trial.own_at(0.5)
        middle = attrs.evolve(middle, draws=trial.noise([0], run, own, _DRAWS_FOR_SCALE, 1)[:, 0])
    for marginal in middle, *others:
        with given(**marginal.inputs):
            _expect_shares(marginal)
    for inputs, *leads in trial.likelihood_ratios():
        with given(**inputs):
            _expect_calibrated(*leads)


def _expect_shares(marginal: Marginal) -> None:
    """Between each two of its points. A few draws are allowed for where the share is tiny."""
    count, points = len(marginal.draws), np.r_[-np.inf, marginal.points]
    low, high = np.triu_indices(len(points), 1)
    drawn: Any = np.sort(marginal.draws).searchsorted(points, side="right") / count
    summed = np.r_[0, marginal.mass.cumsum() / marginal.mass.sum()]
    found, expected = drawn[high] - drawn[low], summed[high] - summed[low]
    error = np.sqrt((np.abs(expected * (1 - expected)) + 10 / count) / count)
    tolerance = _QUADRATURE_ERROR + _STANDARD_ERRORS * error
    at = (excess := np.abs(found - expected) - tolerance).argmax()
    span = f"above {points[low[at]]:.6g} and up to {points[high[at]]:.6g}"
    problem = f"The share of draws {span} is not the density's."
    expect(excess[at] <= 0, problem, found[at], f"{expected[at]:.4f} ± {tolerance[at]:.4f}")


def residuals(trial: FormalTrial) -> None:
    """Any residuals rise with the simulation, and minus half the sum of their squares is the score,
    plus a term that does not depend on the simulation."""
    only_if(trial.measure.formal, "it is informal")
    try:
        only_if(trial.measure.residuals(trial.observed), "it has no residuals")
    except InputError as error:
        raise Inapplicable(f"it has no residuals: {error}") from error

    def holds(observed: Observations, simulated: Floats, own: Floats) -> None:
        cells, base = np.arange(len(observed.values)), simulated[-1]
        raised = base + np.diag(0.01 * np.abs(base) + 0.001)
        runs = read_only(np.vstack([raised, simulated]))
        own = np.tile(own[0], (len(runs), 1))
        scores = Bound(trial.measure, observed)(runs, own)
        with may_refuse():
            function = trial.measure.residuals(observed)
        found = function(runs, *by_parameter(trial.measure.parameters, own))
        found, usable = shaped(found, runs.shape, "(runs, observations)"), np.isfinite(scores)
        halved = -(found[usable] ** 2).sum(axis=1) / 2
        expected = scores[usable] + (halved[:1] - scores[usable][:1])
        expect_same("Their squares do not follow the score.", halved[None], expected[None], 1e-6)
        for cell in np.flatnonzero(usable[cells] & usable[-1] & (found[cells, cells] < found[-1])):
            problem = f"Residual {cell} falls as the simulation rises."
            raise Breach(problem, found[cell, cell], f"at least {found[-1, cell]:.12g}")

    trial.try_all(holds)


def censored_tails(trial: FormalTrial) -> None:
    """If its limits follow censored cells, such a cell's term is the share of its noise that lies
    beyond the limit, within 0.015."""
    only_if(trial.measure.formal, "it is informal")
    marginal, followed = trial.marginals[0], False
    limit, run = np.quantile(marginal.draws, 0.3, method="lower"), marginal.inputs["simulated"]
    for side in -1, 1:
        cells = trial.cells([0], limit)
        cells = attrs.evolve(cells, columns={**cells.columns, CENSORED: read_only([side])})
        limits = trial.measure.recordable(cells)[side > 0]
        if side * (limits[0] - limit) <= 0:
            followed, beyond = True, np.mean(side * (marginal.draws - limit) >= 0)
            with given(**marginal.inputs, limit=limit, censored=side):
                score = Bound(trial.measure, cells)(run[None], trial.own_at(0.5)[None])[0]
                if not abs(np.exp(score) - beyond) <= _TAIL_TOLERANCE:
                    raise Breach("A censored cell's term is not its tail.", np.exp(score), beyond)
    only_if(followed, "it scores no censored cells")


def _expect_calibrated(on_truth: Floats, on_other: Floats) -> None:
    """With densities p and q and the lead L = log(q / p), any bounded h has the same integral
    against pq / (p + q) whether draws from p or from q estimate it."""
    for h in np.ones_like, np.tanh:
        from_truth = h(on_truth) / (1 + np.exp(-on_truth))
        from_other = h(on_other) / (1 + np.exp(on_other))
        error = np.sqrt((from_truth.var() + from_other.var()) / _SERIES)
        slack = _STANDARD_ERRORS * error + 10 / _SERIES
        found, expected = from_truth.mean(), from_other.mean()
        problem = "Noise around two runs disagrees on how their densities overlap."
        problem += " Does it have the density's correlation?"
        expect(abs(found - expected) <= slack, problem, found, f"{expected:.4f} ± {slack:.4f}")


def best_at_truth(trial: FormalTrial) -> None:
    """On its own noise it scores best, on average, at the generating values: over 300 series, no
    other run or parameter leads by more than 25 in all."""
    only_if(trial.measure.formal, "it is informal")
    for inputs, leads, _ in trial.likelihood_ratios():
        lead, problem = leads.sum(), "Other values score better than those that made the data."
        with given(**inputs):
            expect(not lead > _LARGEST_LEAD, problem, lead, f"a lead of at most {_LARGEST_LEAD}")
