import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from equifinal import InputError, ParameterSpace, prior

SQUARE = {"a": prior("uniform(0, 1)"), "b": prior("uniform(0, 1)")}
POINTS = np.random.default_rng(0).random((200, 2))


def rng(seed=1):
    return np.random.default_rng(seed)


def test_each_column_goes_through_its_own_prior_and_back():
    space = ParameterSpace({"z": "normal(1, 2)", "a": "uniform(10, 20)"}, {"m": 3})
    assert space.names == ("z", "a") and space.fixed == {"m": 3.0}
    values = space.from_unit(POINTS)
    assert_allclose(values.T, [stats.norm.ppf(POINTS[:, 0], 1, 2), 10 + 10 * POINTS[:, 1]])
    assert_allclose(space.to_unit(values), POINTS)


def test_a_discrete_value_maps_to_the_middle_of_its_stretch():
    space = ParameterSpace({"n": "integer(1, 4)"})
    assert_allclose(space.to_unit([[1], [4]]), [[0.125], [0.875]])


def test_the_log_prior_sums_the_densities_and_is_minus_infinity_elsewhere():
    priors = {"a": "normal(0, 2, high=1)", "b": "gamma(0.5, rate=1)", "n": "integer(1, 4)"}
    space = ParameterSpace(priors, constraints=["a < b"])
    expected = stats.truncnorm.logpdf(-1, -np.inf, 0.5, 0, 2) + stats.gamma.logpdf(3, 0.5)
    assert space.log_prior([-1, 3, 2]) == pytest.approx(expected - np.log(4))
    outside = [[2, 3, 2], [-2, -1, 2], [-1, 0, 2], [-1, 3, 2.5], [0.5, 0.1, 2], [np.nan, 3, 2]]
    assert np.all(space.log_prior([*outside, [-np.inf, np.inf, 2]]) == -np.inf)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("a < b", lambda a, b: a < b),
        ("a + b <= 1", lambda a, b: a + b <= 1),
        ("0.2 < a < b ≤ top", lambda a, b: 0.2 < a < b <= 0.8),
        ("a < 0.2 or not (b > 0.5 and a != b)", lambda a, b: a < 0.2 or b <= 0.5),
        ("a^2 + b**2 < 1", lambda a, b: a * a + b * b < 1),
        ("-a^2 > -b", lambda a, b: a * a < b),
        ("max(a, b, 0.3) / 2 > min(a, b)", lambda a, b: max(a, b, 0.3) > 2 * min(a, b)),
        ("abs(log10(a / b)) < 1", lambda a, b: 0.1 < a / b < 10),
        ("sqrt(a - b) >= 0", lambda a, b: a >= b),
        ("top > 0", lambda a, b: True),
    ],
)
def test_a_constraint_means_what_it_says(text, rule):
    space = pickle.loads(pickle.dumps(ParameterSpace(SQUARE, {"top": 0.8}, [text])))
    expected = np.array([rule(a, b) for a, b in POINTS])
    assert_array_equal(space.allowed(POINTS), expected)
    assert_array_equal(space.broken(POINTS)[text], ~expected)


@pytest.mark.parametrize("name", ["lambda", "e", "\N{MICRO SIGN}", "soil.depth", "min", "流量"])
def test_a_constraint_can_name_a_parameter_whatever_python_makes_of_the_name(name):
    space = ParameterSpace({name: SQUARE["a"], "b": SQUARE["b"]}, {}, [f"{name} < b"])
    assert_array_equal(space.allowed(POINTS), POINTS[:, 0] < POINTS[:, 1])
    assert space.constrained == (name, "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a < topp", 'there is no parameter "topp". Did you mean "top"?'),
        ("A < b", 'Did you mean "a"?'),
        ("a + b", "not true or false"),
        ("a < b and top", "not true or false"),
        ("a & b < 1", "not true or false"),
        ("a =< b", "cannot read"),
        ("a < [1, 2]", "not allowed"),
        ("print(a) < 1", 'no function "print"'),
        ("a.real < 1", 'no parameter "a.real"'),
        ("top < 0", "does not hold with the fixed top = 0.8"),
        (True, "a constraint is text"),
    ],
)
def test_a_faulty_constraint_is_explained(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        ParameterSpace(SQUARE, {"top": 0.8}, [text])


def test_constraints_renormalise_the_prior():
    a, b = ParameterSpace(SQUARE, {}, ["a < b"]).draw(20_000, rng()).T
    assert len(a) == 20_000 and np.all(a < b)
    # The smaller and the larger of two uniform numbers.
    assert stats.kstest(a, stats.beta(1, 2).cdf).pvalue > 0.01
    assert stats.kstest(b, stats.beta(2, 1).cdf).pvalue > 0.01


def test_draws_are_the_first_allowed_points_of_their_source():
    stream = rng().random((200_000, 2))
    drawn = ParameterSpace(SQUARE, {}, ["a < b"]).draw(50_000, rng())
    assert_array_equal(drawn, stream[stream[:, 0] < stream[:, 1]][:50_000])


def test_a_tight_constraint_is_still_sampled():
    drawn = ParameterSpace(SQUARE, {}, ["a < 0.0003"]).draw(300, rng())
    assert drawn.shape == (300, 2) and drawn[:, 0].max() < 0.0003


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["a < b", "a > 2"], 'met "a > 2", and'),
        (["a + b == 1"], "compute one parameter from the others"),
        (["a < b", "b < a"], '"a < b" and "b < a" together'),
        (["a < 0.00002"], "at least 1 in 10,000"),
    ],
)
def test_constraints_that_almost_nothing_meets_are_refused_after_few_tries(constraints, message):
    generator, asked = rng(), []

    def source(count):
        asked.append(count)
        return generator.random((count, 2))

    with pytest.raises(InputError, match=re.escape(message)):
        ParameterSpace(SQUARE, {}, constraints).draw_from(source, 1_000_000)
    assert sum(asked) < 300_000


def test_a_space_may_have_nothing_to_sample():
    space = ParameterSpace({}, {"a": 1}, ["a > 0"])
    values = space.draw(3, rng())
    assert values.shape == (3, 0)
    assert_array_equal(space.log_prior(values), [0, 0, 0])


def test_an_array_of_the_wrong_width_is_refused():
    with pytest.raises(ValueError, match='one column for each of "a" and "b"'):
        ParameterSpace(SQUARE).log_prior(np.zeros((2, 3)))


def test_a_parameter_is_either_sampled_or_fixed():
    with pytest.raises(InputError, match='"a" cannot have both'):
        ParameterSpace(SQUARE, {"a": 1})
