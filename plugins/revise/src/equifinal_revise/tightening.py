"""Draws that sought one target say nothing of runs outside it, so it cannot be loosened."""

import numpy as np

from equifinal import Ensemble, Floats, InputError, Judge, Rule

_PROBES = 2000


def check_tightened(before: Judge, after: Judge, ensemble: Ensemble) -> None:
    """Every criterion and likelihood of the sampled target must stay, at least as strict."""
    probes = _probes(ensemble)
    for rule in before.rules:
        margin = _margin(before, rule, probes)
        candidates = (x for x in after.rules if set(_names(after, x)) <= probes.keys())
        if not any(_implies(_margin(after, x, probes), margin, x, rule) for x in candidates):
            raise _loosened(f"{rule.used} is dropped or loosened")
    likelihood = {after.scores[column].name: after.scores[column] for column in after.likelihood}
    for score in (before.scores[column] for column in before.likelihood):
        if score.name not in likelihood:
            raise _loosened(f'"{score.name}" no longer weighs the runs')
        values = ensemble.scores[score.name][ensemble.has_weight]
        with np.errstate(all="ignore"):
            old, new = (x.measure.log_likelihood(values) for x in (score, likelihood[score.name]))
            gain = (new - old)[np.argsort(old)]
            if (np.diff(gain) < -1e-9).any():
                raise _loosened(f'the likelihood of "{score.name}" is flatter')


def _implies(new: Floats, old: Floats, rule: Rule, earlier: Rule) -> bool:
    """Margins of one kind of criterion can be compared, which shows even the least loosening."""
    alike = rule.used.name == earlier.used.name
    return bool((new <= old).all() if alike else not ((new >= 0) & (old < 0)).any())


def _probes(ensemble: Ensemble) -> dict[str, Floats]:
    """The scores that were drawn, and others far to both sides of them."""
    rng, probes = np.random.default_rng(0), {}
    sound = np.flatnonzero(~ensemble.failed)
    draws = rng.choice(sound, min(_PROBES, _PROBES * len(sound)))
    for name, scores in ensemble.scores.items():
        values = np.nan_to_num(scores[draws], posinf=1e300, neginf=-1e300)
        far = rng.choice([-1, 1], len(values)) * 10 ** rng.uniform(-6, 6, len(values))
        probes[name] = np.concatenate([values, values + far])
    return probes


def _names(judge: Judge, rule: Rule) -> list[str]:
    return [judge.scores[column].name for column in judge.columns(rule)]


def _margin(judge: Judge, rule: Rule, probes: dict[str, Floats]) -> Floats:
    unknown = np.full(len(next(iter(probes.values()))), np.nan)
    return judge.margin(rule, np.column_stack([probes.get(x.name, unknown) for x in judge.scores]))


def _loosened(how: str) -> InputError:
    return InputError(
        f"{how}, but the sampler sought out only the runs that met it, so its draws say nothing "
        "of the others. This result can be tightened; to loosen it, run the study again."
    )
