"""Samplers that draw from the priors, without regard to how the runs turn out."""

from abc import abstractmethod

import attrs
import numpy as np

from equifinal import Draws, Evaluator, Floats, ParameterSpace, Sampler, option

MAX_RUNS = 100_000_000


@attrs.frozen
class _PriorSampler(Sampler):
    runs: int = option(10_000, "How many parameter sets to run.", at_least=1, at_most=MAX_RUNS)

    @abstractmethod
    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        """The parameter sets, `(runs, len(space.names))`, all of which meet the constraints."""

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        return Draws(evaluate(self.draw(space, rng)).ids)


@attrs.frozen
class MonteCarlo(_PriorSampler):
    """Independent draws from the priors (Beven and Binley, 1992).

    With the same seed, a larger study begins with the draws of a smaller one.
    """

    extensible = True

    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        return space.draw(self.runs, rng)


@attrs.frozen
class LatinHypercube(_PriorSampler):
    """One draw from each of `runs` equally likely slices of every prior (McKay et al., 1979).

    A set that breaks a constraint gets an independent, allowed draw of the constrained parameters,
    so each set follows the constrained prior exactly, and the other parameters stay stratified.
    """

    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        shares = np.empty((self.runs, len(space.names)), order="F")
        for column in shares.T:
            column[:] = (rng.permutation(self.runs) + rng.random(self.runs)) / self.runs
        values = space.from_unit(shares)
        rows = np.flatnonzero(~space.allowed(values))
        columns = [space.names.index(name) for name in space.constrained]
        values[rows[:, None], columns] = space.draw(len(rows), rng)[:, columns]
        return values


@attrs.frozen
class Sobol(_PriorSampler):
    """A scrambled low-discrepancy sequence (Sobol, 1967), most even when `runs` is a power of two.

    With the same seed, a larger study begins with the draws of a smaller one.
    """

    extensible = True

    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        from scipy.stats import qmc

        # Given a generator, SciPy would use its seed and ignore its state.
        sequence = qmc.Sobol(len(space.names), bits=52, rng=int(rng.integers(2**63)))

        def next_points(count: int) -> Floats:
            # SciPy warns unless its first request is for a power of two, and 1 is one.
            return np.vstack([sequence.random(1), sequence.random(count - 1)])

        return space.draw_from(next_points, self.runs)
