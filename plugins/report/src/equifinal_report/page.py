"""The report: one HTML file that needs no network and runs no script."""

import functools
import itertools
import os
import warnings
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path

import attrs
import jinja2

import equifinal
from equifinal import Result

from .blocks import MOST_ROWS, Block, Blocks, Caution, Plot
from .drawing.style import styled
from .drawing.svg import markup
from .garbage import uncollected
from .parts import (
    checks,
    contributed,
    errors,
    finding,
    fit,
    parameters,
    rejection,
    sampling,
    scores,
    trade_offs,
)
from .parts.record import record
from .privacy import without_folders
from .terms import is_bayesian

_TEMPLATES = Path(__file__).with_name("templates")
Titled = Callable[[Result], tuple[str, Blocks]]


@attrs.frozen
class Report:
    """A report in memory. A notebook shows it in a frame of its own."""

    html: str = attrs.field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.html.encode("utf-8", "replace"))

    def _repr_html_(self) -> str:
        look = "width:100%;height:48rem;border:1px solid #d5d9de"
        # In a frame, a link to a part of the page would otherwise load the notebook's address.
        page = escape(self.html.replace("<head>", '<head><base href="about:srcdoc">', 1))
        return f'<iframe title="Report" style="{look}" srcdoc="{page}"></iframe>'


@attrs.frozen
class Drawn:
    """A plot, once drawn."""

    number: int
    caption: str
    markup: str
    inches: float


def report(result: Result) -> Report:
    """The whole report of a result."""
    with styled(), uncollected():
        parts = list(_Writer(result).parts())
    page = _template().render(
        headline=finding.headline(result),
        subject=finding.subject(result),
        opening=[block for block in finding.finding(result) if block],
        parts=parts,
        most_rows=MOST_ROWS,
    )
    return Report(page)


def write_report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the report of a result to a file."""
    report(result).save(path)


def _outline(result: Result) -> dict[str, Callable[[Result], Blocks]]:
    enough = "Convergence" if result.ensemble.chains else "Was the sample large enough?"
    return {
        "Four ways forward": rejection.ways_forward,
        "Prediction bounds": fit.prediction_bounds,
        "Structures": fit.structures,
        "Parameters": parameters.parameters,
        "Correlations" if is_bayesian(result) else "Equifinality": trade_offs.trade_offs,
        "Scores and criteria": scores.scores_and_criteria,
        "Limits of acceptability": errors.limits,
        "Corrections": errors.corrections,
        enough: sampling.sample,
        "Checks of the model": checks.checks,
        "Other analyses": contributed.other_analyses,
    }


class _Writer:
    """Turns parts into what the template shows. A fault costs only its own figure or section."""

    def __init__(self, result: Result) -> None:
        self._result, self._figures = result, 0

    def parts(self) -> Iterator[tuple[str, list[Block | Drawn]]]:
        result = self._result
        ours = [(title, _titled(title, part)) for title, part in _outline(result).items()]
        theirs: list[tuple[str, Titled]] = [
            (name, functools.partial(contributed.section_of, name))
            for name in equifinal.listed("section")
        ]
        closing = [("The record", _titled("The record of choices", record))]
        for name, part in itertools.chain(ours, theirs, closing):
            try:
                title, blocks = part(result)
                blocks_given = [block for block in blocks if block]
            except Exception as error:
                title, blocks_given = name, [self._left_out(f'The section "{name}"', error)]
            if blocks_given:
                yield title, [self._drawn(x) if isinstance(x, Plot) else x for x in blocks_given]

    def _drawn(self, plot: Plot) -> Drawn | Caution:
        try:
            figure = plot.draw()
            drawing = markup(figure, salt=str(self._figures))
        except Exception as error:
            return self._left_out("A figure", error)
        self._figures += 1
        return Drawn(self._figures, plot.caption, drawing, figure.get_figwidth())

    def _left_out(self, what: str, error: Exception) -> Caution:
        text = f"{what} is left out of the report: it raised {type(error).__name__}: {error}"
        warnings.warn(text, stacklevel=2)
        return Caution(without_folders(text, self._result))


def _titled(title: str, part: Callable[[Result], Blocks]) -> Titled:
    return lambda result: (title, part(result))


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html")
