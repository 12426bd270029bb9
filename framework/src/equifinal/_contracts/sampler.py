"""What a sampler promises: draws, each with the ratio that makes it count as a prior draw."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints
from .._priors.prior import Prior
from .._priors.space import ParameterSpace
from .measure import Direction

DrawKind: TypeAlias = Literal["sample", "ensemble", "optima", "design"]


@attrs.frozen(eq=False)
class Evaluation:
    """What became of a batch of parameter sets. Each array has a row a run, and may be changed."""

    ids: Ints = attrs.field(converter=np.copy)  # The journal keeps the original.
    """Runs are numbered from 0 in the order that they were asked for."""
    scores: Floats
    """One column a measure; NaN for a failed run."""
    log_likelihood: Floats
    """Never NaN: -inf for a failed run. Criteria play no part in it."""
    margins: Floats
    """One column a per-run criterion; -inf for a failed run."""
    failed: Bools
    accepted: Bools
    """Not failed, and passed by every per-run criterion."""
    simulations: Floats | None = None
    """If the sampler `needs` them: a column for each of `Evaluator.observed`; NaN if failed."""
    residuals: Floats | None = None
    """Likewise, scaled so that minus half the sum of their squares is the log-likelihood, up to a
    term that does not depend on the simulation."""
    standardised: Floats | None = None
    """Residuals without that promise, which errors have even if their scale is relative."""
    series: Floats | None = None
    """A column for every simulated value that any measure reads, as `Evaluator.score` takes."""


class Evaluator(Protocol):
    """Runs and scores parameter sets for a sampler, on all cores."""

    def __call__(self, values: Floats, /, keep: bool = True) -> Evaluation:
        """Evaluate `(runs, len(space.names))`. Large batches use the cores best.

        Runs that it need not `keep`, such as finite differences, cannot be drawn.
        """

    @property
    def directions(self) -> Mapping[str, Direction]:
        """Each score's name and direction, in the order of `Evaluation.scores`."""

    @property
    def observed(self) -> Floats:
        """What the likelihood's measures score against, one measure after another."""

    @property
    def stochastic(self) -> bool:
        """Whether the model draws random numbers, so that no two runs of one set are alike."""

    @property
    def groups(self) -> tuple[Ints, Ints] | None:
        """The model's independent groups: that of each parameter, or -1 if it is shared, and that
        of each of `observed`. None unless the likelihood is formal, no criterion applies, and the
        model is not stochastic. A prior, a constraint or a measure may still tie groups."""

    def pointwise(self, values: Floats, /) -> tuple[Floats, Floats]:
        """If there are `groups`: the simulation and the log-likelihood of each of `observed`.

        These runs are not kept, so they cannot be drawn. A failed run is NaN in the groups that
        are known to have failed, or else throughout.
        """

    def score(self, values: Floats, series: Floats, /) -> Evaluation:
        """What would become of these sets if the model gave this `Evaluation.series`, such as an
        emulator's. No run is made."""

    @property
    def of_model(self) -> Bools:
        """Which parameters the model reads. The others belong to measures or to priors."""

    def announce(self, message: str, /) -> None:
        """Show a few words beside the progress bar, such as the current R-hat."""


@attrs.frozen(eq=False)
class Draws:
    """A sampler's answer. The host weighs a draw by exp(log_ratio) x likelihood x accepted."""

    ids: Ints
    """The runs that were drawn, as `(draws,)`; repeats are allowed."""
    log_ratio: Floats | float = 0.0
    """log(prior density / the density drawn from): 0 for the prior, -log-likelihood for MCMC.

    It is not read for a run that is rejected or has no likelihood."""
    chains: int = 0
    """If `ids` is several Markov chains of one length laid end to end, how many."""
    effective_size: float | None = None
    """Chains must give their smallest bulk effective size. Otherwise the host uses Kish's."""
    problems: Sequence[str] = ()
    """Why the draws cannot be trusted, in sentences. Any makes the result "not converged"."""
    diagnostics: Mapping[str, Any] = attrs.field(factory=dict)
    """Anything else worth recording, as JSON values. The terminal shows an entry "text", and the
    report an entry "method": sentences, or a list of them, that say how the draws were made."""
    parameter_diagnostics: Mapping[str, Mapping[str, float]] = attrs.field(factory=dict)
    """Figures by parameter name (`ess_bulk`, `r_hat`), which join that parameter's summary."""
    kind: DrawKind = attrs.field(default="sample", kw_only=True)
    """Only a sample is weighted. The accepted draws of any other kind count equally."""
    log_evidence: float | None = attrs.field(default=None, kw_only=True)
    """The log of the mean of likelihood x accepted under the prior, if the sampler estimates it."""
    log_evidence_error: float | None = attrs.field(default=None, kw_only=True)
    ranked: bool = attrs.field(default=False, kw_only=True)
    """Whether the best draw comes first. Otherwise the best is the likeliest."""


@attrs.define(auto_exc=True)
class Stopped(KeyboardInterrupt):
    """What a search raises in place of Ctrl-C, to have its best so far written as the result."""

    draws: Draws
    result: Any = None
    """The `Result`, once the host has made it."""


class Sampler(Protocol):
    """Chooses the parameter sets to run. Its draws are a function of `rng` and the evaluations."""

    @property
    def ratio(self) -> Literal["normalised", "unnormalised", "none"]:
        """What `Draws.log_ratio` is: exact, exact up to a constant (MCMC), or absent.

        A search or a given design has none, and its bounds are labelled as no probability sample.
        """
        return "normalised"

    @property
    def targeted(self) -> bool:
        """Whether the evaluations steer its draws, which rules out population criteria."""
        return False

    @property
    def needs(self) -> Sequence[Literal["simulations", "residuals", "standardised", "series"]]:
        """What each `Evaluation` is to hold besides the scores."""
        return ()

    @property
    def uses_likelihood(self) -> bool:
        """Whether it seeks the likelihood, or its draws are weighted by it. If neither, a study
        with several informal measures need not say which make it up."""
        return True

    @property
    def default_measure(self) -> str | None:
        """If it can do without `[[measures]]`: the measure that then scores each output."""
        return None

    @property
    def evidence(self) -> bool:
        """Whether its draws carry their `log_evidence`, by which structures can be compared."""
        return False

    @property
    def budget(self) -> int | None:
        """The most runs that it will ask for, if it knows. By default, its `runs` option."""
        return getattr(self, "runs", None)

    @property
    def extensible(self) -> bool:
        """Whether raising its `runs` option repeats the smaller study's runs, then adds more."""
        return False

    def resolve(self, study: Any) -> "Sampler | None":
        """Any other sampler to stand for it in this `Study`, or an `InputError` before any run."""
        return None

    def default_priors(self) -> Mapping[str, Prior]:
        """Stand-ins for parameters that have no prior because it is given their values."""
        return {}

    @abstractmethod
    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        """Draw from `space`, with `rng` as the only source of randomness."""
