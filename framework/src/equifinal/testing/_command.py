"""`equifinal check`."""

import itertools
import os
import textwrap
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ._checks import Check, Outcome

_HELP = 'A plugin, a component, or "file.py:Class". By default, all that is installed.'
_STATUSES = ("failed", "passed", "not applicable")
_VERBOSE = "Also state each rule that passed."


def check(
    targets: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...", help=_HELP)] = None,
    kind: Annotated[str | None, typer.Option(help="Such as model, measure or sampler.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help=_VERBOSE)] = False,
) -> None:
    """Check components against the rules of their contracts. The status is 1 if any fails."""
    import tempfile

    from hypothesis.configuration import set_hypothesis_home_dir

    tally: Counter[str] = Counter()
    # Hypothesis would otherwise leave a folder of its own among the user's files.
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            from ._checks import checks

            found = checks(*targets or (), kind=kind)
            for _, its_checks in itertools.groupby(found, _heading):
                tally += _report(list(its_checks), verbose)
        finally:
            set_hypothesis_home_dir(None)
    print(f"\n{_counted(tally)}.")
    raise typer.Exit(1 if tally["failed"] or not tally["passed"] else 0)


def _heading(each: "Check") -> str:
    """The check of a component as a whole stands with those of its first example."""
    return f'{each.kind} "{each.component.removesuffix("#1")}"'


def _report(its_checks: list["Check"], verbose: bool) -> Counter[str]:
    print(_heading(its_checks[0]), end=": ", flush=True)
    tally, alike = Counter[str](), dict[tuple[str, str], list[tuple[str, "Outcome"]]]()
    for each in its_checks:
        tally[(outcome := each.run()).status] += 1
        stated = [each.rule.statement] * (verbose and outcome.status == "passed")
        for text in [outcome.finding] if outcome.finding else stated + outcome.message.splitlines():
            alike.setdefault((outcome.status, text), []).append((each.rule.name, outcome))
    print(_counted(tally))
    for status, text in sorted(alike, key=lambda key: _STATUSES.index(key[0])):
        names, (first, *_) = zip(*alike[status, text], strict=True)
        if status == "failed":
            print(f"  FAILED {names[0]}\n{textwrap.indent(first.message, ' ' * 4)}")
            if first.cause and os.environ.get("EQUIFINAL_DEBUG"):
                raise first.cause
            names, text = names[1:], "failed in the same way"
        if names:
            text = f"{status}, since {text}" if status == "not applicable" else text
            print(textwrap.fill(f"  {', '.join(names)}: {text}", 100, subsequent_indent=" " * 4))
    return tally


def _counted(tally: Counter[str]) -> str:
    return ", ".join(f"{tally[x]} {x}" for x in _STATUSES if tally[x]) or "Nothing to check"
