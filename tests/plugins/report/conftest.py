import re
from html.parser import HTMLParser

import numpy as np
import pytest

import equifinal
import equifinal_report

X = np.linspace(0, 10, 20)
Y = 2 * X + 1 + np.random.default_rng(0).normal(0, 1, len(X))


def line(x, slope, intercept):
    return slope[:, None] * x + intercept[:, None]


@pytest.fixture(scope="session")
def study():
    """Makes a small GLUE study of a straight line, with any keys replaced or, by None, removed."""

    def make(table=None, data=(), **keys):
        usual = {
            "data": {"file": table or {"x": X, "y": Y}, "observed": {"y": "y"}, **dict(data)},
            "model": {"use": line, "batch": True},
            "parameters": {"slope": "uniform(1, 3)", "intercept": "uniform(-3, 5)"},
            "sampler": {"use": "monte-carlo", "runs": 600},
            "measures": "nse",
            "criteria": {"use": "threshold", "min": 0.9},
        }
        return equifinal.Study(**{key: x for key, x in (usual | keys).items() if x is not None})

    return make


@pytest.fixture(scope="session")
def glue(study):
    return study().run()


@pytest.fixture(scope="session")
def chains(study):
    likelihood = {"use": "gaussian", "sigma": 1}
    return study(sampler={"use": "emcee", "ess": 400}, measures=likelihood, criteria=None).run()


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, result):
        super().__init__()
        self.html = equifinal_report.report(result).html
        self.tags, self.attributes, self._texts, self.rows = [], [], [], []
        self._open = None
        self.feed(self.html)
        self.text = " ".join(text for tag, text in self._texts if tag != "style")

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self._open = tag if tag != "span" else self._open
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        if text := re.sub(r"\s+", " ", data).strip():
            self._texts.append((self._open, text))
            if self._open in ("td", "th"):
                self.rows[-1].append(text)

    def within(self, tag):
        return [text for each, text in self._texts if each == tag]

    def row(self, first):
        return next(row[1:] for row in self.rows if row[:1] == [first])


@pytest.fixture(scope="session")
def read():
    """Makes and parses a report. Any figure or section that fails warns, and so fails a test."""
    return Page
