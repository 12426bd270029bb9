"""What the study found, in a headline and a few sentences."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from equifinal import Result, hooks, survived

from ..blocks import Blocks, Caution, section
from ..privacy import file_name, without_folders
from ..sampled import sampled
from ..series import outputs, time_axis
from ..terms import is_bayesian, is_formal
from ..wording import (
    BAND,
    counted,
    estimate,
    isolated,
    listing,
    moment,
    number,
    percent,
    to_precision,
)
from .record import criterion_in_words

_NOMINAL = 0.9
_FEW = 3
_MOST_CAUTIONS = 12


def headline(result: Result) -> str:
    summary, ensemble, runs = result.summary, result.ensemble, counted(len(result.ensemble), "run")
    if result.status == "rejected":
        failed = ensemble.failed.all()
        return f"Every one of {runs} failed" if failed else f"None of {runs} is acceptable"
    if result.status == "not converged" and ensemble.shows_uncertainty:
        return f"The {ensemble.kind} has not converged, so its bounds cannot be relied on"
    with survived("a plugin's headline"):
        if not result.is_prediction and (own := hooks().equifinal_headline(result=result)):
            return str(own)
    if result.is_prediction:
        found, whose = f"A prediction of {listing(outputs(result), 3)}", "whose"
    elif not ensemble.shows_uncertainty:
        search = "An unfinished search" if summary["problems"] else "A search"
        found = f"{search if ensemble.kind == 'optima' else 'A design'} of {summary['runs']:,} runs"
        return f"{found}, whose best has {_best(result)}" if result.has_best else found
    elif ensemble.kind == "ensemble":
        found, whose = f"An ensemble of {counted(summary['behavioural'], 'member')}", "whose"
    elif result.has_chains and _r_hats(result):
        found, whose = "The chains converged", "and the"
    elif is_bayesian(result):
        size = counted(summary["effective_size"], "effective draw")
        found, whose = f"The posterior rests on {size}", "and its"
    else:
        kept = "All" if ensemble.behavioural.all() else f"{summary['behavioural']:,} of"
        found, whose = f"{kept} {runs} are behavioural", "and their"
    kind, count, (held, _, _) = _pooled_test(result)
    return found + f", {whose} bounds hold {percent(held, 0)} of the {kind}" * bool(count)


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
        return
    if said := [*_sample(result), *_evidence(result)]:
        yield " ".join(said)
    if result.ensemble.shows_uncertainty:
        yield " ".join(_bounds(result))
    every = [x for x in sampled(result) if len(x.kept)]
    if is_bayesian(result) and not result.is_prediction and 0 < len(every) <= 2 * _FEW:
        means = (estimate(x.summary["mean"], x.summary["sd"]) for x in every)
        estimates = [f"{isolated(x.title)} = {mean}" for x, mean in zip(every, means, strict=True)]
        yield f"As posterior means and standard deviations, {listing(estimates)}."


def _r_hats(result: Result) -> list[float]:
    return [each.summary["r_hat"] for each in sampled(result) if each.summary.get("r_hat")]


def _best(result: Result) -> str:
    name, best = result.leading_score, result.summary["best"]
    if is_formal(result):
        return f"a log-likelihood of {to_precision(best['log_likelihood'], 0.1)}"
    return f"{isolated(name)} = {number(best['scores'][name])}"


def _rejection(result: Result) -> Iterator[str]:
    ensemble, name = result.ensemble, result.leading_score
    if ensemble.failed.all():
        yield "No run gave a value for every observation, so there is nothing to weigh or bound."
        return
    if ensemble.behavioural.any():
        yield "Every run that meets the criteria has a likelihood of zero, so there are no bounds."
    else:
        yield f"No run meets {_criteria(result)}, so there are no bounds."
    yield (
        f"The best of them has {isolated(name)} = {number(result.best_score(name), 4)}. That is a "
        "finding in itself: as far as this search can tell, the model cannot reproduce these data "
        "as closely as the study demands."
    )


def _criteria(result: Result) -> str:
    every = [criterion_in_words(result, each) for each in result.record["study"]["criteria"]]
    if len(every) > _FEW:
        return f"all {len(every)} criteria"
    return f"the {'criteria' if len(every) > 1 else 'criterion'} ({'; '.join(every)})"


def _sample(result: Result) -> Iterator[str]:
    summary, ensemble, study = result.summary, result.ensemble, result.record["study"]
    size = counted(round(summary["effective_size"] or 0), "independent draw")
    runs = counted(summary["draws"], "run" if summary["draws"] == summary["runs"] else "draw")
    if result.is_prediction:
        kept = counted(len(ensemble.weighted_runs[0]), "parameter set")
        yield f"The {kept} of an earlier study were run again, with the same weights."
        return
    if "origin" in result.record:
        yield "This revises an earlier study: the draws are the same, and they are judged anew."
    if result.has_chains and ensemble.kind == "sample":
        chains = sum(len(result.chains(number)) for number in range(len(result.structure_names)))
        yield (
            f"{counted(chains, 'chain')} made {counted(summary['draws'], 'draw')} from "
            f"{counted(summary['runs'], 'run')} of the model, which are worth at least {size}."
        )
        if r_hats := _r_hats(result):
            yield f"The largest R-hat is {number(max(r_hats), 4)}."
        return
    if ensemble.kind == "optima":
        if study["criteria"]:
            yield f"The search kept to runs that meet {_criteria(result)}."
        return
    if study["criteria"]:
        share = percent(ensemble.behavioural.mean())
        yield f"A run is kept if it meets {_criteria(result)}, as {share} of the {runs} do."
        if result.record["target"]["targeted"]:
            yield "The sampler sought such runs, so that is not their share of the priors."
    else:
        yield f"No criterion rejects any of the {runs}."
    names = listing(study["likelihood"], 4)
    weighted = f"Weighted by {names}" if names else "With no likelihood to weigh them"
    if result.is_probability_sample:
        yield f"{weighted}, the kept runs are worth {size}."
    if result.has_best and not is_bayesian(result):
        yield f"The best has {_best(result)}."


def _evidence(result: Result) -> Iterator[str]:
    summary, every = result.summary, result.summary.get("structures", {})
    if len(every) > 1 and result.ensemble.shows_uncertainty:
        share, name = max((each["share"], isolated(name)) for name, each in every.items())
        yield f"Of the {len(every)} structures, {name} carries the most weight: {percent(share)}."
    if (log := summary.get("log_evidence")) is not None and not result.is_prediction:
        error = summary["log_evidence_error"]
        whose = "" if result.sampling.evidence or not error else " (the error of independent draws)"
        yield f"The log evidence is {estimate(log, error)}{whose}."


def _tests(result: Result) -> Iterator[tuple[str, Any, list[str]]]:
    """Each kind of observation that tests the bounds, their skill on it, and its outputs."""
    held_out = result.summary.get("validation")
    for kind, skill in ("observations", result.summary), ("held-out observations", held_out):
        if names := skill and [x for x, share in skill["coverage"].items() if share is not None]:
            yield kind, skill, names


def _pooled_test(result: Result) -> tuple[str, int, Any]:
    """The kind of observation, their count, and the shares within, below and above the bounds.

    Those held out are the fairer test, if there are any.
    """
    for kind, skill, names in list(_tests(result))[-1:]:
        counts = [result.judged_cells(name, skill is not result.summary).sum() for name in names]
        shares = [[skill[key][name] for key in ("coverage", "below", "above")] for name in names]
        return kind, sum(counts), np.average(shares, axis=0, weights=counts)
    return "", 0, [None] * 3


def _bounds(result: Result) -> Iterator[str]:
    if not (tests := list(_tests(result))):
        yield f"No observations test the {BAND} bounds here."
        return
    noise = ", which include the noise," * bool(result.bands.noise_free)
    for index, (kind, skill, names) in enumerate(tests):
        shares = [skill["coverage"][name] for name in names]
        if len(names) > _FEW:
            held = f"from {percent(min(shares))} to {percent(max(shares))} of each output's {kind}"
        else:
            each = zip(map(percent, shares), [f"the {kind}", "those", "those"], names, strict=False)
            held = listing([f"{share} of {what} of {isolated(name)}" for share, what, name in each])
        yield f"They hold {held}." if index else f"The {BAND} bounds{noise} hold {held}."
    kind, count, (within, below, above) = _pooled_test(result)
    if within < _NOMINAL - max(0.05, 3 * (_NOMINAL * (1 - _NOMINAL) / count) ** 0.5):
        short = f"{'The held-out share' if len(tests) > 1 else 'That'} is short of 90%"
        yield (
            f"{short}, so the model or its likelihood misses something."
            if noise
            else f"{short}: bounds like these span what the kept runs simulate, "
            "and leave out the errors that all of them share."
        )
    yield f"Of the {kind}, {percent(below)} lie below the bounds and {percent(above)} above."


@section("", order=5)
def cautions(result: Result) -> Blocks:
    """What a reader must know before trusting the result."""
    summary, texts = result.summary, [f"Not converged. {x}" for x in result.summary["problems"]]
    if summary["failed"] and not result.is_prediction:
        reasons = sorted(summary["failures"].items(), key=lambda item: -item[1])
        usual = "; ".join(f"{reason.rstrip('.')} ({count:,})" for reason, count in reasons[:_FEW])
        texts += [f"{summary['failed']:,} of {counted(summary['runs'], 'run')} failed: {usual}."]
    if summary["zero_weight"] and result.status != "rejected":
        count = counted(summary["zero_weight"], "behavioural run has", "behavioural runs have")
        texts += [f"{count} a likelihood of zero, and so no weight."]
    if result.caveat and result.status != "rejected":
        texts += [result.caveat]
    texts += summary["cautions"][:_MOST_CAUTIONS]
    if rest := len(summary["cautions"][_MOST_CAUTIONS:]):
        texts += [f"summary.json has {counted(rest, 'more caution')}."]
    return (Caution(without_folders(text, result)) for text in [*texts, *result.sampling.notes])
