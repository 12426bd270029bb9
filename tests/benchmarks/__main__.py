"""Every comparison beside its peer, and then one table of the figures against their targets.

Each script runs in a process of its own, and prints its details as it goes. The exit status is 1
if a script failed or a target was missed. Run it on an idle machine.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import figures
from parts import PARTS, PEERS, Run
from real_data import SHARED
from timing import timed

HERE = Path(__file__).resolve().parent
_LACKS = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"


def obstacle(run: Run, peers):
    """Why it cannot be run here, if it cannot."""
    python = peers if PEERS in run.command else sys.executable
    for need in run.needs.split():
        if need.endswith("/"):
            if not (SHARED / need).is_dir():
                return f"there is no ../shared/data/{need}"
        elif subprocess.run([python, "-c", _LACKS, need]).returncode:
            return f"{python} lacks {need}" + " (see --peers)" * (PEERS in run.command)
    return None


def carry_out(run: Run, peers):
    """Its figures, and its exit status."""
    script, *arguments = (peers if word == PEERS else word for word in run.command.split())
    with tempfile.TemporaryDirectory() as folder:
        collected = Path(folder, "figures")
        collected.touch()
        environment = os.environ | {figures.VARIABLE: str(collected)}
        done = subprocess.run([sys.executable, HERE / script, *arguments], env=environment)
        return figures.stated(collected), done.returncode


def outcome(run: Run, peers):
    """Its lines in the closing table, and whether they hold a fault."""
    if reason := obstacle(run, peers):
        return [f"{run.command}: skipped, since {reason}"], False
    print(f"\n==== {run.command}", flush=True)
    seconds, (found, status) = timed(carry_out, run, peers)
    print(f"==== {seconds:.0f} s", flush=True)
    failure = [f"{run.command}: FAILED with status {status}"] * (status != 0)
    return [*map(str, found), *failure], status != 0 or any(each.missed for each in found)


def options():
    parser = argparse.ArgumentParser("python tests/benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--full", action="store_true", help="add the long checks")
    parser.add_argument(
        "--peers",
        default=sys.executable,
        metavar="PYTHON",
        help="has JAX, NumPyro, pyoperon, pyPESTO",
    )
    given = parser.parse_args()
    if unknown := [name for name in given.parts if name not in PARTS]:
        parser.error(f'no part is named "{unknown[0]}". Choose from {", ".join(PARTS)}.')
    if not shutil.which(given.peers):
        parser.error(f'--peers: there is no program "{given.peers}".')
    return given


def main():
    given, table, faulty = options(), [], False
    for name in given.parts or PARTS:
        table.append(name)
        for run in PARTS[name]:
            if run.when in ("always", "full" if given.full else "quick"):
                lines, fault = outcome(run, given.peers)
                table += [f"  {line}" for line in lines]
                faulty |= fault
    print(f"\n{'Measured':>81}  Target", *table, sep="\n")
    return int(faulty)


if __name__ == "__main__":
    sys.exit(main())
