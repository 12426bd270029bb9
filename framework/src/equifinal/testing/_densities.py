"""The further rules for formal measures: the score is a density, and the noise is drawn from it."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from .._arrays import Floats
from .._contracts.measure import CENSORED, Observations
from .._engine.arguments import by_parameter
from ._arrays import TOLERANCE, expect_same, read_only, shaped
from ._measures import Bound, MeasureTrial
from ._quadrature import masses
from ._rule import Breach, Refusal, given, may_refuse, only_if, rules

_DRAWS = 100_000
_DRAWS_FOR_PANELS = 10_000
_MASS_TOLERANCE = 0.01
_CDF_TOLERANCE = 0.015
"""Leaves 0.011 after the error of quadrature, which chance passes less than once in 1e10
(Dvoretzky, Kiefer and Wolfowitz, 1956)."""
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

    def require_formal(self) -> None:
        only_if(self.measure.formal, "it is informal")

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

    def noise(
        self, which: Sequence[int], run: Floats, own: Floats, count: int, seed: int
    ) -> Floats:
        """`count` series that might be observed in these cells, around one run."""
        with may_refuse():
            draw = self.measure.noise(self.cells(which))
        simulated, rng = read_only(np.tile(run, (count, 1))), np.random.default_rng(seed)
        drawn = draw(simulated, rng, *np.tile(own, (count, 1)).T)
        drawn = shaped(drawn, simulated.shape, "(runs, cells)").copy()
        if not np.isfinite(drawn).all():
            raise Breach("Its noise is not finite.", drawn[~np.isfinite(drawn)][0], "numbers")
        return drawn

    def own_at(self, share: float) -> Floats:
        return self.parameters.at(np.full((1, len(self.parameters.space.names)), share))[0]

    def marginal(self, which: Sequence[int], share: float, count: int = _DRAWS) -> Marginal:
        """The last of these cells, given a draw of any before it."""
        run, own = self.perfect(self.observed)[list(which)], self.own_at(share)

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
            return Marginal(inputs, *masses(density, draws[:, -1]), np.sort(draws[:, -1]))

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
    def rivals(self) -> tuple[Floats, Floats]:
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
    def rival_scores(self) -> Floats:
        """`(the rival that made a series, the series, the rival that is scored)`."""
        runs, owns = self.rivals
        which = range(runs.shape[1])
        scores = np.empty((len(runs), _SERIES, len(runs)))
        for truth, (run, own) in enumerate(zip(runs, owns, strict=True)):
            for number, values in enumerate(self.noise(which, run, own, _SERIES, truth)):
                with given(drawn=values, simulated=run, own=own):
                    scores[truth, number] = Bound(self.measure, self.cells(which, values))(
                        runs, owns
                    )
                    if not np.isfinite(score := scores[truth, number, truth]):
                        raise Breach("Its own noise has no density.", score, "a finite score")
        return np.where(np.isnan(scores), -np.inf, scores)

    def contests(self) -> Iterator[tuple[dict[str, Any], Floats, Floats]]:
        """Each rival's lead over each truth: on series from the truth, and from the rival."""
        (runs, owns), scores = self.rivals, self.rival_scores
        for truth, rival in itertools.permutations(range(len(runs)), 2):
            inputs = {"true_run": runs[truth], "rival_run": runs[rival]}
            inputs |= {"true_own": owns[truth], "rival_own": owns[rival]} if owns.size else {}
            leads = scores[[truth, rival], :, rival] - scores[[truth, rival], :, truth]
            yield inputs, leads[0], leads[1]


def pointwise_terms(trial: FormalTrial) -> None:
    """A formal measure's pointwise terms sum to its score, which is its log-likelihood."""
    trial.require_formal()

    def holds(observed: Observations, simulated: Floats, own: Floats | None = None) -> None:
        scores = Bound(trial.measure, observed)(simulated, own)
        arguments = [] if own is None else by_parameter(trial.measure.parameters, own)
        terms = trial.measure.pointwise(observed)(simulated, *arguments)
        total = shaped(terms, simulated.shape, "(runs, observations)").sum(axis=1)
        expect_same("The terms do not sum to the score.", total, scores, TOLERANCE)
        scores = scores[~np.isnan(scores)]
        logs = trial.log_likelihood(scores)
        expect_same("The log-likelihood is not the score.", logs, scores, TOLERANCE)

    trial.try_all(holds)


def noise_seeded(trial: FormalTrial) -> None:
    """Its noise is finite, needs no observed values, and is fixed by the generator it is given."""
    trial.require_formal()
    run, own = trial.perfect(trial.observed), trial.own_at(0.5)
    with given(simulated=run, own=own):
        first, second = (trial.noise(range(len(run)), run, own, 20, seed=0) for _ in range(2))
        expect_same("The same seed gives other noise.", second, first)


def normalised(trial: FormalTrial) -> None:
    """Its density sums or integrates to one, within 0.01: for one observation alone, and for each
    of the first 12 and the last, given all those before it."""
    trial.require_formal()
    for marginal in itertools.chain(trial.marginals, trial.conditionals()):
        total = marginal.mass.sum()
        if not abs(total - 1) <= _MASS_TOLERANCE:
            with given(**marginal.inputs):
                raise Breach("The density's total is wrong. Is a constant left out?", total, 1)


def noise_agrees(trial: FormalTrial) -> None:
    """Its noise follows its density: 100,000 draws of one cell match the cumulative probabilities
    within 0.015, and whole series match the likelihood ratios within 7 standard errors."""
    trial.require_formal()
    for marginal in trial.marginals:
        expected = marginal.mass.cumsum() / marginal.mass.sum()
        found = np.searchsorted(marginal.draws, marginal.points, side="right") / _DRAWS
        worst = np.abs(found - expected).argmax()
        if not abs(found[worst] - expected[worst]) <= _CDF_TOLERANCE:
            problem = f"The share of draws up to {marginal.points[worst]:.6g} is not the density's."
            with given(**marginal.inputs):
                raise Breach(problem, found[worst], f"{expected[worst]:.4f} ± {_CDF_TOLERANCE}")
    for inputs, *leads in trial.contests():
        with given(**inputs):
            _expect_calibrated(*leads)


def censored_tails(trial: FormalTrial) -> None:
    """If its limits follow censored cells, such a cell's term is the share of its noise that lies
    beyond the limit, within 0.015."""
    trial.require_formal()
    marginal, followed = trial.marginal([0], 0.5), False
    limit, run = np.quantile(marginal.draws, 0.3, method="lower"), marginal.inputs["simulated"]
    for side in -1, 1:
        cells = trial.cells([0], limit)
        cells = attrs.evolve(cells, columns={**cells.columns, CENSORED: read_only([side])})
        limits = trial.measure.recordable(cells)[side > 0]
        if side * (limits[0] - limit) <= 0:
            followed, beyond = True, np.mean(side * (marginal.draws - limit) >= 0)
            with given(**marginal.inputs, limit=limit, censored=side):
                score = Bound(trial.measure, cells)(run[None], trial.own_at(0.5)[None])[0]
                if not abs(np.exp(score) - beyond) <= _CDF_TOLERANCE:
                    raise Breach("A censored cell's term is not its tail.", np.exp(score), beyond)
    only_if(followed, "it scores no censored cells")


def _expect_calibrated(on_truth: Floats, on_rival: Floats) -> None:
    """With densities p and q and the lead L = log(q / p), any bounded h has the same integral
    against pq / (p + q) whether draws from p or from q estimate it."""
    for h in np.ones_like, np.tanh:
        from_truth = h(on_truth) / (1 + np.exp(-on_truth))
        from_rival = h(on_rival) / (1 + np.exp(on_rival))
        error = np.sqrt((from_truth.var() + from_rival.var()) / _SERIES)
        tolerance = _STANDARD_ERRORS * error + 10 / _SERIES
        if abs(from_truth.mean() - from_rival.mean()) > tolerance:
            raise Breach(
                "Series drawn around two runs give different estimates of how their densities "
                "overlap. Does the noise have the density's correlation?",
                from_truth.mean(),
                f"{from_rival.mean():.4f} ± {tolerance:.4f}",
            )


def best_at_truth(trial: FormalTrial) -> None:
    """On its own noise it scores best, on average, at the generating values: over 300 series, no
    rival run or parameter leads by more than 25 in all."""
    trial.require_formal()
    for inputs, leads, _ in trial.contests():
        if leads.sum() > _LARGEST_LEAD:
            with given(**inputs):
                problem = "A rival's mean score lies above that of the values that made the data."
                raise Breach(
                    problem, leads.mean(), f"a lead of at most {_LARGEST_LEAD / _SERIES:.3f}"
                )


RULES = rules(
    "measure",
    pointwise_terms,
    noise_seeded,
    normalised,
    noise_agrees,
    best_at_truth,
    censored_tails,
)
