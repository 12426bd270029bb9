"""`equifinal check`."""

import itertools
import os
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ._checks import Check, Outcome
    from ._rule import Rule


def check(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...",
            help='A plugin, a component, or "file.py:Class". By default, all that is installed.',
        ),
    ] = None,
    kind: Annotated[str | None, typer.Option(help="Such as model, measure or sampler.")] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also state each rule that passed.")
    ] = False,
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
    outcomes = [(each.rule, each.run()) for each in its_checks]
    tally = Counter[str](outcome.status for _, outcome in outcomes)
    print(_counted(tally))
    for (rule, outcome), others in _alike(outcomes, "failed", lambda outcome: outcome.finding):
        print(f"  FAILED {rule.name}\n{textwrap.indent(outcome.message, ' ' * 4)}")
        if outcome.cause and os.environ.get("EQUIFINAL_DEBUG"):
            raise outcome.cause
        if others:
            _say(", ".join(others), ["failed in the same way"])
    for rule, outcome in outcomes:
        if outcome.status == "passed":
            _say(rule.name, [rule.statement] * verbose + outcome.message.splitlines())
    for (rule, outcome), others in _alike(outcomes, "not applicable", lambda x: x.message):
        _say(", ".join([rule.name, *others]), [f"not applicable, since {outcome.message}"])
    return tally


def _alike(
    outcomes: list[tuple["Rule", "Outcome"]], status: str, text: Callable[["Outcome"], str]
) -> list[tuple[tuple["Rule", "Outcome"], list[str]]]:
    """Of those with this status, the first with each text, and the names of the other rules."""
    groups: dict[str, list[tuple[Rule, Outcome]]] = {}
    for rule, outcome in outcomes:
        if outcome.status == status:
            groups.setdefault(text(outcome), []).append((rule, outcome))
    return [(first, [rule.name for rule, _ in rest]) for first, *rest in groups.values()]


def _say(about: str, lines: Iterable[str]) -> None:
    for line in lines:
        print(textwrap.fill(f"  {about}: {line}", 100, subsequent_indent=" " * 4))


def _counted(tally: Counter[str]) -> str:
    statuses = ("failed", "passed", "not applicable")
    return ", ".join(f"{tally[x]} {x}" for x in statuses if tally[x]) or "Nothing to check"
