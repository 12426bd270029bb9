"""What the study found, in a headline and a few sentences."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from equifinal import Result

from ..blocks import Blocks, Caution, section
from ..privacy import file_name, without_folders
from ..sampled import sampled
from ..series import outputs, time_axis
from ..terms import is_bayesian
from ..wording import BAND, counted, estimate, isolated, listing, moment, number, percent
from .record import criterion_in_words

_NOMINAL = 0.9
_FEW = 3


def headline(result: Result) -> str:
    summary = result.summary
    if summary["status"] == "rejected":
        if result.ensemble.failed.all():
            return f"Every one of {counted(summary['draws'], 'run')} failed"
        return f"None of {counted(summary['draws'], 'run')} is acceptable"
    if summary["status"] == "not converged":
        return "The sample has not converged, so its bounds cannot be relied on"
    held, count = _pooled_coverage(result)
    held_out = "held-out " * bool(_coverages(result, held_out=True))
    test = f"hold {percent(held / count, 0)} of the {held_out}observations" if count else ""
    if result.is_prediction:
        names = listing(outputs(result), 3)
        return f"A prediction of {names}" + f", whose bounds {test}" * bool(test)
    if result.ensemble.chains and any("r_hat" in x for x in summary["parameters"].values()):
        return "The chains converged" + f", and the bounds {test}" * bool(test)
    if is_bayesian(result):
        found = f"The posterior rests on {counted(summary['effective_size'], 'effective draw')}"
        return found + f", and its bounds {test}" * bool(test)
    kept, draws = summary["behavioural"], counted(summary["draws"], "run")
    found = f"All {draws}" if kept == summary["draws"] else f"{kept:,} of {draws}"
    return f"{found} are behavioural" + f", and their bounds {test}" * bool(test)


def subject(result: Result) -> str:
    """The model, the data and the period."""
    origin, times = result.record.get("origin", {}), time_axis(result)[1][result.data.warmup :]
    file = origin.get("data") if result.is_prediction else result.record["study"]["data"]["file"]
    period = f"{moment(times.min())} to {moment(times.max())}" * (times.dtype.kind == "M")
    names = result.structure_names
    if model := result.record["study"].get("model"):
        names = [re.split("[:.]", model["function" if model["use"] == "python" else "use"])[-1]]
    facts = [listing(names, 4), isolated(file_name(file or "")), period]
    return " \N{MIDDLE DOT} ".join(filter(None, facts))


@section("", order=0)
def finding(result: Result) -> Blocks:
    """What the study found, in a few sentences."""
    if result.status == "rejected":
        yield " ".join(_rejection(result))
    else:
        yield " ".join([*_sample(result), *_structures(result)])
        yield " ".join(_bounds(result))
        yield _estimates(result)


@section("", order=5)
def cautions(result: Result) -> Blocks:
    """What a reader must know before trusting the result."""
    return (Caution(without_folders(text, result)) for text in _cautions(result))


def _rejection(result: Result) -> Iterator[str]:
    ensemble, name = result.ensemble, result.leading_score
    if ensemble.failed.all():
        yield "No run gave a value for every observation, so there is nothing to weigh or bound."
        return
    if ensemble.behavioural.any():
        yield "Every run that meets the criteria has a likelihood of zero, so there are no bounds."
    else:
        yield f"No run meets {_criteria(result)}, so there are no bounds."
    yield f"The best of them has {isolated(name)} = {number(result.best_score(name), 4)}."
    yield (
        "That is a finding in itself: as far as this search can tell, the model cannot reproduce "
        "these data as closely as the study demands."
    )


def _criteria(result: Result) -> str:
    every = [criterion_in_words(result, each) for each in result.record["study"]["criteria"]]
    if len(every) > _FEW:
        return f"all {len(every)} criteria"
    return f"the {'criteria' if len(every) > 1 else 'criterion'} ({'; '.join(every)})"


def _sample(result: Result) -> Iterator[str]:
    summary, ensemble = result.summary, result.ensemble
    size = counted(round(summary["effective_size"] or 0), "independent draw")
    if result.is_prediction:
        kept = counted(len(ensemble.members[0]), "parameter set")
        yield f"The {kept} of an earlier study were run again, with the same weights."
        return
    if "origin" in result.record:
        yield "This revises an earlier study: the draws are the same, and they are judged anew."
    if ensemble.chains:
        yield (
            f"{counted(ensemble.chains, 'chain')} made {counted(summary['draws'], 'draw')} from "
            f"{counted(summary['runs'], 'run')} of the model, which are worth at least {size}."
        )
        if r_hats := [x["r_hat"] for x in summary["parameters"].values() if x.get("r_hat")]:
            yield f"The largest R-hat is {number(max(r_hats), 4)}."
        return
    runs = counted(summary["draws"], "run" if summary["draws"] == summary["runs"] else "draw")
    if result.record["study"]["criteria"]:
        share = percent(summary["behavioural"] / summary["draws"])
        yield f"A run is kept if it meets {_criteria(result)}, as {share} of the {runs} do."
    else:
        yield f"No criterion rejects any of the {runs}."
    names = result.record["study"]["likelihood"]
    weighted = f"Weighted by {listing(names, 4)}" if names else "With no likelihood to weigh them"
    if summary["probability_sample"]:
        yield f"{weighted}, the kept runs are worth {size}."
    if not is_bayesian(result):
        name = result.leading_score
        yield f"The best has {isolated(name)} = {number(summary['best']['scores'][name])}."


def _structures(result: Result) -> Iterator[str]:
    if len(every := result.summary.get("structures", {})) > 1:
        name, leader = max(every.items(), key=lambda item: item[1]["share"])
        yield (
            f"Of the {len(every)} structures, {isolated(name)} carries the most weight: "
            f"{percent(leader['share'])}."
        )


def _coverages(result: Result, held_out: bool, key: str = "coverage") -> Mapping[str, float]:
    skill: Any = result.summary.get("validation", {}) if held_out else result.summary
    return {name: share for name, share in skill.get(key, {}).items() if share is not None}


def _pooled_coverage(result: Result, key: str = "coverage") -> tuple[float, int]:
    """Of the held-out observations, which are the fairer test, or else of those scored."""
    held_out = bool(_coverages(result, held_out=True))
    shares = _coverages(result, held_out, key)
    counts = {name: int(result.judged_cells(name, held_out).sum()) for name in shares}
    return sum(shares[name] * counts[name] for name in shares), sum(counts.values())


def _bounds(result: Result) -> Iterator[str]:
    scored, held_out = _coverages(result, False), _coverages(result, True)
    noise = ", which include the noise," * bool(result.bands.noise_free)
    if not scored and not held_out:
        yield f"No observations test the {BAND} bounds here."
        return
    opening = f"The {BAND} bounds{noise} hold"
    for shares, kind in ((scored, "observations"), (held_out, "held-out observations")):
        if len(shares) > _FEW:
            least, most = min(shares.values()), max(shares.values())
            yield f"{opening} from {percent(least)} to {percent(most)} of each output's {kind}."
        elif shares:
            (name, share), *others = shares.items()
            first = f"{percent(share)} of the {kind} of {isolated(name)}"
            rest = [f"{percent(x)} of those of {isolated(name)}" for name, x in others]
            yield f"{opening} {listing([first, *rest])}."
        opening = "They hold" if shares else opening
    held, count = _pooled_coverage(result)
    if held / count < _NOMINAL - max(0.05, 3 * (_NOMINAL * (1 - _NOMINAL) / count) ** 0.5):
        short = f"{'The held-out share' if scored and held_out else 'That'} is short of 90%"
        yield (
            f"{short}, so the model or its likelihood misses something."
            if result.bands.noise_free
            else f"{short}: bounds like these span what the kept runs simulate, "
            "and leave out the errors that all of them share."
        )
    below, above = (percent(_pooled_coverage(result, x)[0] / count) for x in ("below", "above"))
    kind = "held-out observations" if held_out else "observations"
    yield f"Of the {kind}, {below} lie below the bounds and {above} above."


def _estimates(result: Result) -> str:
    every = [x for x in sampled(result) if len(x.kept)]
    if result.is_prediction or not is_bayesian(result) or not 0 < len(every) <= 2 * _FEW:
        return ""
    estimates = [
        f"{isolated(x.title)} = {estimate(x.summary['mean'], x.summary['sd'])}" for x in every
    ]
    return f"As posterior means and standard deviations, {listing(estimates)}."


def _cautions(result: Result) -> Iterator[str]:
    summary = result.summary
    yield from (f"Not converged. {problem}" for problem in summary["problems"])
    if summary["failed"] and not result.is_prediction:
        reasons = sorted(summary["failures"].items(), key=lambda item: -item[1])
        usual = "; ".join(f"{reason.rstrip('.')} ({count:,})" for reason, count in reasons[:_FEW])
        yield f"{summary['failed']:,} of {counted(summary['runs'], 'run')} failed: {usual}."
    if summary["zero_weight"] and summary["status"] != "rejected":
        count = counted(summary["zero_weight"], "behavioural run has", "behavioural runs have")
        yield f"{count} a likelihood of zero, and so no weight."
    if not summary["probability_sample"] and summary["status"] != "rejected":
        yield "These runs are no probability sample: the bounds describe them, not the priors."
    yield from summary["cautions"]
    yield from result.sampling.notes
