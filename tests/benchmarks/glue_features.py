"""What the analyses, the limits, the signatures and the wrappers cost, on the generated catchment.

Each study makes the same number of HYMOD runs, and is timed by stage beside the plain one.
"""

import argparse

import equifinal
from equifinal_hydro import generate_catchment

LIMITS = {"use": "limits", "relative": 0.4, "absolute": 0.2}
HYMOD = {"use": "hymod"}
STUDIES = {
    "plain": {},
    "rejected": {"criteria": [{"use": "threshold", "min": 0.99}]},
    "limits": {"measures": [LIMITS | {"absolute": 3}], "criteria": ["limits"]},
    "limits, 10% missed": {"measures": [LIMITS | {"tolerate": 0.1}], "criteria": ["limits"]},
    "limits, rejected": {"measures": [LIMITS | {"absolute": 0.01}], "criteria": ["limits"]},
    **{
        name: {"measures": [name], "criteria": ["best-fraction"]}
        for name in ("runoff-ratio", "baseflow-index", "flow-duration-slope", "peaks")
    },
    "constant multiplier": {"model": {"use": "input-error", "model": HYMOD, "constant": "rain"}},
    "event multipliers": {"model": {"use": "input-error", "model": HYMOD, "per_event": "rain"}},
    "inadequacy": {"model": {"use": "inadequacy", "model": HYMOD}},
}
STAGES = ("sample", "bounds", "analyses")


def seconds(changes, runs):
    keys = {
        "data": {
            "file": generate_catchment(),
            "inputs": {"rain": "P", "pet": "E"},
            "observed": {"flow": "Q"},
            "warmup": 365,
        },
        "model": HYMOD,
        "sampler": {"use": "latin-hypercube", "runs": runs},
        "measures": ["nse"],
        "criteria": [{"use": "threshold", "min": 0.75}],
    }
    timed = [equifinal.Study(**keys | changes).run(progress=False).seconds for _ in range(2)]
    return [min(each[stage] for each in timed) for stage in STAGES]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30_000)
    runs = parser.parse_args().runs
    print(f"{'seconds':22}", *(f"{stage:>9}" for stage in STAGES), "  sample / plain")
    plain = None
    for name, changes in STUDIES.items():
        times = seconds(changes, runs)
        plain = plain or times[0]
        print(f"{name:22}", *(f"{each:9.3f}" for each in times), f"{times[0] / plain:9.1f}")
