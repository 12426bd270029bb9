"""Times the `ode` solver beside libroadrunner's CVODE, on the models of the PEtab problems.

    python tests/benchmarks/sbml_solver.py [PROBLEM ...]

Each model is solved from its initial values to the measured times, in its first and last
condition, on one core. A time of inf is replaced by 1e6. Parameters are drawn within 5% of the
nominal ones, or between their bounds on their scales. Draws that libroadrunner cannot solve are
left out. An error is the largest in any state, as a share of that state's peak, against CVODE at
1e-11 (1e-9 beyond 40 states). We keep our defaults. libroadrunner gets the loosest tolerance at
which its median error is at most ours, or at most 1e-6, and only its `simulate` is timed.
"""

import argparse
import contextlib
import os
import time

import numpy as np
import pandas as pd
import yaml
from figures import state
from real_data import SHARED
from timing import empty_caches, seconds, timed

from equifinal import ModelData, StudyNames
from equifinal_ode import ODE
from equifinal_sbml.translation import translate

SMALL, BATCH, COMPARED = 40, 256, 16
TOLERANCES = 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 3e-8, 1e-8, 1e-9
CLOCK = {"clock": time.process_time}


class Problem:
    def __init__(self, folder):
        described = yaml.safe_load(next(folder.glob("*.yaml")).read_text())
        files = described | described["problems"][0]

        def table(key):
            return pd.read_csv(folder / np.ravel(files[key])[0], sep="\t")

        self.name, self.file = folder.name.split("_")[0], folder / files["sbml_files"][0]
        self.table = table("parameter_file").set_index("parameterId")
        measured = table("measurement_files")
        self.times = np.unique(np.r_[0, measured.time.replace(np.inf, 1e6)])
        conditions = table("condition_files").set_index("conditionId")
        conditions = conditions.loc[measured.simulationConditionId.unique()[[0, -1]]]
        self.conditions = conditions.drop(columns="conditionName", errors="ignore").dropna(axis=1)
        given = {x: f"{x}_given" for x in self.conditions}
        self.sbml = sbml = translate(self.file, given)
        self.size = len(sbml.states)
        self.ids = {name: x for x, name in sbml.names.items()}
        self.free = [*sbml.parameters, *given.values()]

    def bind(self, outputs=None, times=None, **options):
        sbml, outputs = self.sbml, tuple(outputs or self.sbml.states)
        model = ODE(sbml.equations, sbml.states, events=sbml.events, outputs=outputs, **options)
        model = model.resolve(StudyNames(parameters=tuple(self.free)))
        simulator = model.bind(ModelData(self.times if times is None else times))
        columns = [self.free.index(x.name) for x in model.parameters]
        return lambda sets: simulator(sets[:, columns])

    def draw(self, kind, count):
        """Values of the `free` names, with the conditions in turn."""
        rng, drawn = np.random.default_rng(0), {}
        for name, row in self.table.iterrows():
            low, high, values = row.lowerBound, row.upperBound, np.full(count, row.nominalValue)
            if row.estimate and kind == "near":
                values *= rng.uniform(0.95, 1.05, count)
            elif row.estimate and row.parameterScale == "lin":
                values = rng.uniform(low, high, count)
            elif row.estimate:
                values = np.exp(rng.uniform(np.log(low), np.log(high), count))
            drawn[name] = values
        for name, cells in self.conditions.items():
            both = [drawn[x] if x in drawn else float(x) for x in cells]
            drawn[f"{name}_given"] = np.where(np.arange(count) < count // 2, *both)
        usual = self.sbml.parameters
        columns = [drawn.get(self.ids.get(x, x), usual.get(x)) for x in self.free]
        return np.column_stack([np.broadcast_to(x, count) for x in columns]).astype(float)


class Peer:
    """libroadrunner, given the initial values and constants that we compute."""

    def __init__(self, problem):
        import roadrunner

        roadrunner.Logger.disableLogging()
        self.problem, self.runner = problem, roadrunner.RoadRunner(str(problem.file))
        model, sbml = self.runner.model, problem.sbml
        ids = model.getCompartmentIds() + model.getGlobalParameterIds()
        ids += model.getBoundarySpeciesIds() + model.getFloatingSpeciesIds()
        self.ids = [x for x in ids if x in sbml.names and not sbml.model.getAssignmentRule(x)]
        self.names = [sbml.names[x] for x in self.ids]
        computed = [x for x in self.names if x not in problem.free]
        self.start = computed, problem.bind(computed, np.zeros(1))
        self.runner.timeCourseSelections = [self.symbol(problem.ids[x]) for x in sbml.states]

    def symbol(self, name):
        species = self.problem.sbml.model.getSpecies(name)
        return f"[{name}]" if species and not species.getHasOnlySubstanceUnits() else name

    def solve(self, sets, rtol, atol):
        """Values as ours are, and the mean seconds."""
        runner, problem, spent = self.runner, self.problem, 0
        runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = rtol, atol
        runner.integrator.maximum_num_steps = 100_000
        values = np.full((len(sets), len(problem.times), problem.size), np.nan)
        for run, starts in enumerate(self.start[1](sets).values[:, 0]):
            known = dict(zip([*problem.free, *self.start[0]], [*sets[run], *starts], strict=True))
            runner.reset()
            for symbol, name in zip(self.ids, self.names, strict=True):
                runner[self.symbol(symbol)] = known[name]
            started = time.process_time()
            with contextlib.suppress(RuntimeError):
                values[run] = runner.simulate(times=problem.times)
            spent += time.process_time() - started
        return values, spent / len(sets)


def errors(found, exact):
    """Of the runs that have a reference. States that stay below 1e-10 are lost in its `atol`."""
    peaks = np.abs(exact).max(axis=1, keepdims=True)
    worst = (np.abs(found - exact) / np.where(peaks > 1e-10, peaks, np.inf)).max(axis=(1, 2))
    return np.nan_to_num(worst[np.isfinite(exact).all(axis=(1, 2))], nan=1)


def compare(problem, ours, peer, kind):
    """How many times the peer's rate ours is, in a batch and run by run."""
    small = problem.size <= SMALL
    sets = problem.draw(kind, BATCH if small else 8)
    if small:
        sets = sets[np.isfinite(peer.solve(sets, 1e-7, 1e-13)[0]).all(axis=(1, 2))]
    some = sets[:: len(sets) // (COMPARED if small else 2)]
    exact, _ = peer.solve(some, *((1e-11, 1e-20) if small else (1e-9, 1e-14)))
    error = np.median(errors(ours(some).values, exact))
    for rtol in TOLERANCES:
        their_error = np.median(errors(peer.solve(some, rtol, 1e-6 * rtol)[0], exact))
        if their_error <= max(error, 1e-6):
            break
    repeated = {"repeats": 2 if small else 1, **CLOCK}
    batch, found = timed(ours, sets, **repeated)
    alone = seconds(lambda: [ours(x[None]) for x in sets], **repeated) / len(sets)
    theirs = min(peer.solve(sets, rtol, 1e-6 * rtol)[1] for _ in range(repeated["repeats"]))
    print(
        f"{problem.name:10}{problem.size:4} {kind:6}{len(sets):5}{batch / len(sets) * 1e6:10,.1f}"
        f"{alone * 1e6:10,.0f}{error:8.0e}{len(found.failures):7}"
        f"{theirs * 1e6:12,.0f}{their_error:8.0e}{rtol:8.0e}",
        flush=True,
    )
    return theirs * len(sets) / batch, theirs / alone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*")
    wanted, near, prior, first = parser.parse_args().problems, [], [], []
    print(
        "Microseconds a solve  runs     batch   one run   error failed  roadrunner   error    rtol"
    )
    for folder in sorted((SHARED / "petab" / "problems").iterdir()):
        if wanted and folder.name.split("_")[0] not in wanted:
            continue
        problem = Problem(folder)
        compiling, ours = timed(problem.bind, **CLOCK)
        compiling += seconds(ours, problem.draw("near", 1), **CLOCK)
        ratios = compare(problem, ours, peer := Peer(problem), "near")
        if problem.size <= SMALL:
            near.append(ratios)
            prior.append(compare(problem, ours, peer, "prior"))
            first.append(compiling)
        else:
            limit = {"at_least": 0.5} if problem.name == "Chen" else {}
            print(f"{problem.name} is compiled in {compiling:.1f} s.")
            state(f"{problem.name}, one run: times libroadrunner", ratios[1], **limit)
            state(f"{problem.name}, 8 runs: times libroadrunner", ratios[0], at_least=1)
    if near:
        (batch, alone), (far, far_alone) = (np.exp(np.log(x).mean(axis=0)) for x in (near, prior))
        slowest = np.array([*near, *prior])[:, 0].min()
        for what, value, target in [
            ("near the optimum, in batches", batch, {"at_least": 10}),
            ("prior draws, in batches", far, {"at_least": 3}),
            ("near the optimum, one run", alone, {"at_least": 1}),
            ("prior draws, one run", far_alone, {}),
            ("the worst problem in batches", slowest, {"at_least": 1}),
        ]:
            print(f"{what}: {value:.2f} times libroadrunner")
            state(f"{what}: times libroadrunner", value, **target)
        print(f"Compiling takes at most {max(first):.1f} s.")


if __name__ == "__main__":
    with empty_caches() as caches, np.errstate(all="ignore"):
        os.environ |= caches
        main()
