import contextlib
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from equifinal import InputError, prior


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("  Uniform( 0 ,\n 1 ) ", "uniform(0, 1)"),
        ("uniform(0, 1) # wide", "uniform(0, 1)"),
        ("uniform(high=2, low=1)", "uniform(1, 2)"),
        ("uniform(1, max=2)", "uniform(1, 2)"),
        ("uniform(\N{MINUS SIGN}1, 2*pi/pi)", "uniform(-1, 2)"),
        ("Log-Uniform(10^-2, 10**2)", "loguniform(0.01, 100)"),
        ("LOG_NORMAL(log(1), sqrt(4))", "lognormal(0, 2)"),
        ("half normal(sigma=3)", "halfnormal(3)"),
        ("Student-t(nu=3)", "student_t(3, 0, 1)"),
        ("gaussian(mu=1, SD=2, lower=0)", "normal(1, 2, low=0)"),
        ("normal(e-exp(1), 1, low=-inf)", "normal(0, 1)"),
        ("halfnormal(1, low=-5)", "halfnormal(1)"),
        ("gamma(2, rate=4)", "gamma(2, scale=0.25)"),
        ("triangular(low=0, high=4, mode=1)", "triangular(0, 1, 4)"),
        ("choice(2, 1)", "choice([1, 2])"),
        ("mixture([beta(1, 2)], [3])", "mixture(beta(1, 2), weights=[3])"),
        ("scipy.stats.Weibull-Min(2)", "scipy.weibull_min(2)"),
    ],
)
def test_forms_that_people_use_are_understood(text, plain):
    assert str(prior(text)) == plain


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("unifrom(0, 1)", 'Did you mean "uniform"?'),
        ("log-unifrom(1, 2)", 'Did you mean "loguniform"?'),
        ("uniform", "uniform(low, high)"),
        ("[0, 1]", "Did you mean uniform(0, 1)?"),
        ("3", "without quotes"),
        (3, "a prior is text"),
        ("", "cannot read"),
        ("uniform(0, 1", "never closed"),
        ("uniform(0)", "high is missing"),
        ("uniform(0, 1,5)", "too many arguments"),
        ("uniform(2, 1)", "low (2) must be below high (1)"),
        ("uniform(1, 1)", "To fix a parameter"),
        ("uniform(0, inf)", "must be finite"),
        ("uniform(-1e308, 1e308)", "wider than"),
        ("uniform(0, cmax)", 'no parameter "cmax"'),
        ("uniform(0, log(-1))", "not a number"),
        ("uniform(0, sqr(2))", 'Did you mean "sqrt"?'),
        ("uniform(0, log(8, 2))", "takes 1 argument"),
        ("loguniform(-3, 1)", "not their logarithms"),
        ("normal(0, 0)", "sd must be above 0"),
        ("normal(0, 1, sd=2)", "given twice"),
        ("normal(0, variance=2)", "normal(mean, sd)"),
        ("normal(0, 1, low=2, high=1)", "must be below"),
        ("normal(0, 1, low=100)", "no probability"),
        ("normal(0, 1e9, low=0, high=1e-9)", "too thin"),
        ("lognormal(1000, 1)", "log(1000)"),
        ("integer(0.5, 3)", "whole numbers"),
        ("choice('a', 'b')", "not allowed"),
        ("choice([])", "needs some numbers"),
        ("choice([1, 2], weights=[1])", "there are 2 values"),
        ("choice([1, 2], weights=[2, -1])", "0 or more"),
        ("choice(1, 2, low=1.2, high=1.8)", "no probability"),
        ("mixture(0.3, normal(0, 1))", "weights=[0.7, 0.3]"),
        ("mixture(choice(0), normal(0, 1))", "no density"),
        ("tabulated([0, 2, 1], density=[1, 1, 1])", "each above the one before"),
        ("tabulated([0, 1, 2], cdf=[0, 0.5, 0.9])", "end at 1"),
        ("scipy.weibul_min(1)", 'Did you mean "weibull_min"?'),
        ("scipy.gamma()", "(a, loc=0, scale=1)"),
        ("scipy.norm(0, -1)", "outside what SciPy allows"),
        ("scipy.poisson(3, low=30)", "cannot be computed accurately"),
        (stats.gamma, "needs its arguments"),
        (stats.norm([0, 1]), "one parameter"),
    ],
)
def test_a_mistake_is_explained(spec, message):
    with pytest.raises(InputError, match=re.escape(message)):
        prior(spec)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gamma(2, 3)", "gamma(shape, rate=...) or gamma(shape, scale=...)"),
        ("gamma(2)", "either rate= or scale="),
        ("gamma(2, rate=1, scale=1)", "either rate= or scale="),
        ("exponential(2)", "exponential(rate=...)"),
        ("triangular(0, 10, 3)", "Did you mean triangular(0, 3, 10)?"),
        ("triangular(3, 0, 10)", "Did you mean triangular(0, 3, 10)?"),
        ("lognormal(mean=10, sd=2)", "lognormal(mu, sigma)"),
        ("laplace(0, sd=2)", "laplace(location, scale)"),
        ("tabulated([0, 1], [0, 1])", "ambiguous"),
        ("beta(2, 5, low=0, high=10)", "only cut it"),
        ("scipy.uniform(low=0, high=10)", "only cut it"),
    ],
)
def test_a_convention_that_tools_disagree_on_is_never_guessed(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        prior(text)


@pytest.mark.parametrize(
    "text",
    [
        "open({file!r}, 'w')",
        "uniform(0, open({file!r}, 'w').write('1'))",
        "uniform(0, [open({file!r}, 'w') for _ in [1]])",
        "uniform(0, (lambda: open({file!r}, 'w'))())",
        "scipy.norm(open({file!r}, 'w'))",
        "scipy.io.savemat({file!r}, {{}})",
        "scipy.describe([1, 2])",
    ],
)
def test_text_is_never_run_as_code(text, tmp_path):
    with pytest.raises(InputError):
        prior(text.format(file=str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("choice(" + "1," * 200_000 + ")", "200,000 characters"),
        ("halfnormal(" + "1+" * 201 + "1)", "nested over 200 deep"),
        ("halfnormal(" + "-" * 100_000 + "1)", "nested over 200 deep"),
        ("halfnormal(" + "(" * 500 + "1" + ")" * 501, "nested"),
        ("mixture(" * 7 + "halfnormal(1)" + ")" * 7, "at most 5 deep"),
        ("mixture(" + "halfnormal(1)," * 101 + ")", "1 to 100"),
        ("halfnormal(9**9**9**9)", "finite"),
        ("halfnormal(" + "9" * 9000 + ")", "the limit is 1e308"),
    ],
    ids=range(8),
)
def test_text_past_a_limit_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        prior(text)


def test_a_table_of_thousands_of_points_is_within_the_limits():
    x = np.linspace(-6, 6, 4001)
    each = prior(f"tabulated({x.tolist()}, density={stats.norm.pdf(x).tolist()})")
    assert each.quantile(0.975) == pytest.approx(1.959964, abs=1e-5)


@given(st.floats(-1e9, 1e9), st.floats(1e-9, 1e9))
def test_the_text_keeps_every_digit(mean, sd):
    again = prior(str(prior(f"normal({mean!r}, {sd!r})")))
    assert again.quantile(0.5) == mean
    assert again.log_density(mean) == pytest.approx(stats.norm.logpdf(0, 0, sd), rel=1e-15)


FAMILIES = "uniform loguniform normal lognormal halfnormal halfcauchy triangular beta gamma"
FAMILIES += " exponential cauchy laplace student_t integer choice mixture tabulated"
numbers = st.sampled_from(["0", "1", "2", "0.5", "-1", "30", "1e-9", "1e9", "1e300", "1e-320"])
lists = st.lists(numbers, max_size=3).map(lambda items: f"[{', '.join(items)}]")
keywords = st.sampled_from(["low", "high", "rate", "scale", "weights", "density", "cdf"])


def calls(arguments):
    return st.builds(
        lambda kind, placed, named: f"{kind}({', '.join(placed + list(map('='.join, named)))})",
        st.sampled_from(FAMILIES.split()),
        st.lists(arguments, min_size=1, max_size=3),
        st.lists(st.tuples(keywords, numbers | lists), max_size=2),
    )


@settings(max_examples=400)
@given(calls(numbers) | calls(lists | calls(numbers)) | st.text(max_size=20))
def test_any_text_gives_a_sound_prior_or_a_clear_error(text):
    each = None
    with contextlib.suppress(InputError):
        each = prior(text)
    if each is not None:
        x = each.quantile([0, 0.2, 0.9, 1])
        assert np.isfinite(x).all() and np.all((each.low <= x) & (x <= each.high))
        assert not np.isnan(each.log_density(x)).any()
        assert prior(str(each)) == each


def test_slow_parts_of_scipy_load_only_when_a_prior_needs_them():
    script = """
import sys, equifinal, numpy
space = equifinal.ParameterSpace({"a": "uniform(0, 1)", "b": "loguniform(1, 2)"}, {}, ["a < b"])
space.log_prior(space.draw(3, numpy.random.default_rng(0)))
print("scipy.special" in sys.modules)
equifinal.prior("mixture(normal(0, 1, low=0), gamma(2, rate=1))").quantile(0.3)
print("scipy.stats" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "False"], done.stderr
