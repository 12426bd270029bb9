"""The main job beside a hand-written JAX scan: `python tests/benchmarks/jax_scan.py --peer PYTHON`.

The job is that of `glue_study.py`, in double precision, on two cores. The peer scores inside the
scan, skips the soil's powers on dry days, and works on blocks that fit the cache, on two threads.
Its quantiles are NumPy's, whose sort is quicker than XLA's. Compilation is left out of both sides.
"""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from figures import state
from glue_study import RUNS, THRESHOLD, hymod, measured, peak_megabytes, record, shown
from real_data import RANGES, WARMUP
from timing import output_of

BLOCK, ROWS = 512, 64


def compiled(rain, pet, observed):
    """Two functions of a block of parameter sets: to their NSE, and to their `(days, runs)`."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    scored = np.arange(len(rain)) >= WARMUP
    spread = np.sum((observed[scored] - observed[scored].mean()) ** 2)

    def power(base, exponent):
        return jnp.exp(exponent * jnp.log(base))  # Quicker than `**`.

    def run(parameters):
        cmax, bexp, alpha, ks, kq = parameters
        smax = cmax / (bexp + 1)

        def wetted(soil, rain):
            room = power(jnp.abs(1 - soil / smax), 1 / (bexp + 1)) - rain / cmax
            return smax * (1 - power(jnp.maximum(room, 0.0), bexp + 1))

        def step(stores, day):
            soil, slow, first, second, third, squares = stores
            rain, pet, observed, scored = day
            wet = jax.lax.cond(rain > 0, wetted, lambda soil, _: soil, soil, rain)
            excess = jnp.maximum(rain - (wet - soil), 0.0)
            slow += (1 - alpha) * excess
            first += alpha * excess
            second += kq * first
            third += kq * second
            flow = ks * slow + kq * third
            soil = jnp.maximum(wet - pet * wet / smax, 0.0)
            quick = (store * (1 - kq) for store in (first, second, third))
            return (soil, slow * (1 - ks), *quick, squares + scored * (flow - observed) ** 2), flow

        stores, flow = jax.lax.scan(step, (0.0,) * 6, (rain, pet, observed, scored))
        return 1 - stores[-1] / spread, flow[WARMUP:]

    runs = jax.vmap(run, out_axes=(0, 1))
    return jax.jit(lambda sets: runs(sets)[0]), jax.jit(lambda sets: runs(sets)[1])


def jax_side():
    rain, pet, observed = record()
    score, simulate = compiled(rain, pet, observed)
    low, high = np.transpose(list(RANGES.values()))
    trial = np.linspace(low, high, BLOCK)
    score(trial).block_until_ready()
    expected = hymod(rain, pet, *trial[BLOCK // 2])[WARMUP:]
    np.testing.assert_allclose(simulate(trial)[:, BLOCK // 2], expected, atol=1e-9)

    def in_blocks(function, sets):
        blocks = np.resize(sets, (-(-len(sets) // BLOCK), BLOCK, len(RANGES)))
        parts = threads.map(lambda block: np.asarray(function(block)), blocks)
        return np.concatenate(list(parts), axis=-1)[..., : len(sets)]

    def quantiles(rows):
        order = rows.argsort(axis=1)
        reached = weights[order].cumsum(axis=1)
        places = [each.searchsorted(np.array([0.05, 0.5, 0.95]) * each[-1]) for each in reached]
        return np.take_along_axis(rows, np.take_along_axis(order, np.array(places), 1), 1)

    started, rng = time.perf_counter(), np.random.default_rng(1)
    strata = rng.permuted(np.tile(np.arange(RUNS), (len(RANGES), 1)), axis=1).T
    sets = low + (high - low) * (strata + rng.random(strata.shape)) / RUNS
    with ThreadPoolExecutor(2) as threads:
        nse = in_blocks(score, sets)
        weights, series = nse[nse > THRESHOLD], in_blocks(simulate, sets[nse > THRESHOLD])
        chunks = np.array_split(series, len(series) // ROWS)
        lower, _, upper = np.vstack(list(threads.map(quantiles, chunks))).T
    seconds, scored = time.perf_counter() - started, observed[WARMUP:]
    return seconds, len(weights), np.mean((lower <= scored) & (scored <= upper)), peak_megabytes()


def main(python, turns):
    """The sides take turns, since a shared machine's speed drifts."""
    rounds = [
        (json.loads(output_of(python, __file__, "--side")), measured("ours", "hymod", 2, RUNS))
        for _ in range(turns)
    ]
    theirs, ours = zip(*rounds, strict=True)
    ratio = shown("JAX scan, two cores", *theirs) / shown("Equifinal, two cores", *ours)
    print(f"\n{ratio:.1f} times the JAX scan.")
    state("HYMOD on Leaf River, two cores: times a JAX scan", ratio, at_least=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has JAX")
    parser.add_argument("--turns", type=int, default=3, help="of which the median counts")
    parser.add_argument("--side", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.side:
        print(json.dumps(jax_side()))
    else:
        main(given.peer, given.turns)
