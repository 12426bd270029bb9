"""Costs in one warm process. Each survey yields jobs by name, and each job yields costs."""

import contextlib
import functools
import time
from unittest import mock

import numpy as np
from timing import processor_time, seconds, timed

import equifinal

from .costs import Cost
from .settings import CHANGES, spelled
from .workloads import WORKLOADS

spent = functools.partial(seconds, clock=processor_time)


def run(study):
    """The result, and its stages' shares of the processor time."""
    started = time.perf_counter()
    used, result = timed(lambda: study.run(workers=1, progress=False), clock=processor_time)
    share = used / (time.perf_counter() - started)
    return result, {stage: share * wall for stage, wall in result.seconds.items()}


def _in_study(kind, name, workload, stage, folder):
    result, stages = run(workload.study(**CHANGES[kind](name, workload, folder)))
    runs = result.summary["runs"]
    return Cost(f"{runs:,} runs", stages[stage], runs * workload.seconds_a_run, "the model")


def _each_in_studies(kind, cases, stage, folder):
    def job(name, case):
        _in_study(kind, name, WORKLOADS["tiny"], stage, folder)  # Imports and compiles.
        yield _in_study(kind, name, WORKLOADS[case], stage, folder)

    for name in equifinal.listed(kind):
        for case in cases:
            yield f"{kind} {name}, {case}", functools.partial(job, name, case)


def samplers(folder, full):
    cases = ["tiny", "50-parameters", "python", "stiff", *["daily", "12-stores"] * full]
    return _each_in_studies("sampler", cases, "sample", folder)


def measures(folder, full):
    cases = ["daily", *["tiny", "hourly", "million-runs"] * full]
    return _each_in_studies("measure", cases, "sample", folder)


def criteria(folder, full):
    def job(spec, runs):
        criterion = equifinal.component("criterion", spec)
        count = max(len(criterion.measures), 1)
        scores = np.random.default_rng(0).random((runs, count))
        # Two scores that pull against each other make the largest fronts.
        scores[:, 1:2] = 0.05 * scores[:, 1:2] - scores[:, :1]
        ours = spent(criterion.margin, scores, ["higher"] * count, repeats=2)
        yield Cost(f"{count} scores", ours, spent(np.argsort, scores[:, 0]), "one sort")

    for name in equifinal.listed("criterion"):
        spec = spelled("criterion", name)
        many = [spec | {"measures": list("abcde")}] * ("measures" in spec)
        for runs in 1000, 1_000_000 if full else 100_000:
            for each in spec, *many:
                yield f"criterion {name}, {runs:,} runs", functools.partial(job, each, runs)


def learners(folder, full):
    from sklearn.base import is_classifier
    from sklearn.tree import DecisionTreeClassifier

    def job(name, rows, columns):
        random, learner = np.random.default_rng(0), equifinal.component("learner", name)
        X = random.uniform(1, 2, (rows, columns))
        y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(0, 0.1, rows)
        if is_classifier(learner):
            y = y > np.median(y)
            floor = spent(DecisionTreeClassifier().fit, X, y), "scikit-learn"
        else:
            floor = spent(np.linalg.lstsq, X, y), "numpy's lstsq"
        learner.fit(X[:20, :3], y[:20])
        yield Cost("fit", spent(learner.fit, X, y), *floor)
        yield Cost("predict", spent(learner.predict, X), spent(np.copy, X), "a copy")

    for name in equifinal.listed("learner"):
        for shape in (20, 3), (2000, 40), (2000, 500), (100_000, 5):
            yield "learner {}, {:,} x {}".format(name, *shape), functools.partial(job, name, *shape)
    yield from _each_in_studies("learner", ["daily", "50-parameters"] * full, "analyses", folder)


@contextlib.contextmanager
def _analyses_timed():
    """Fills a mapping with the seconds of each listed analysis, while studies run."""
    times = {}

    def watched(name, analysis, *arguments):
        times[name], found = timed(analysis, *arguments, clock=processor_time)
        return found

    with contextlib.ExitStack() as stack:
        for name, analysis in equifinal.listed("analysis").items():
            path = f"{analysis.__module__}.{analysis.__name__}"
            stack.enter_context(mock.patch(path, functools.partial(watched, name, analysis)))
        yield times


def _sections_timed(result):
    """Each section with its figures, those of plugins among them."""
    from equifinal_report import Plot, charts, styled

    def write(section):
        return [charts.markup(x.draw()) for x in section(result) or () if isinstance(x, Plot)]

    with styled(), equifinal.uncollected():
        for name, section in equifinal.listed("section").items():
            yield name, timed(write, section, clock=processor_time)[0]


def _stages(workload, folder):
    from equifinal._results.netcdf import write_result

    workload.table  # noqa: B018 - generating it is no part of the cost
    setting_up, study = timed(workload.study, clock=processor_time)
    with _analyses_timed() as analyses:
        result, stages = run(study)
    assert analyses.keys() == equifinal.listed("analysis").keys()
    times = {
        "Study()": setting_up,
        **{stage: stages[stage] for stage in ("compile", "sample", "bounds")},
        **{f"analysis {name}": each for name, each in analyses.items()},
        "summary": spent(lambda: result.summary),
        "runs.csv": spent(lambda: equifinal.write_csv(folder / "x.csv", result.run_columns())),
        "bounds.csv": spent(lambda: equifinal.write_csv(folder / "x.csv", result.bound_columns())),
        "result.nc": spent(write_result, folder / "result.nc", result),
        "open_result": spent(equifinal.open_result, folder),
        **{f'section "{title}"': each for title, each in _sections_timed(result)},
    }
    model = result.summary["runs"] * workload.seconds_a_run
    yield Cost("in all", sum(times.values()), model, "the model")
    for name, each in times.items():
        yield Cost(name, each, model, "the model", added=name != "sample")


def studies(folder, full):
    """Every stage, analysis, file and report section of each workload."""
    list(_stages(WORKLOADS["tiny"], folder))  # Imports.
    for name, workload in WORKLOADS.items():
        if full or not name.startswith("hourly-"):
            yield f"study {name}", functools.partial(_stages, workload, folder)
