"""Vectors, and priors that name other parameters, in the parameter space."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from equifinal import InputError, ParameterSpace, prior

SHARES = np.random.default_rng(0).random((200, 5))


def vector(name, spec, size):
    return {f"{name}[{index}]": spec for index in range(size)}


@pytest.mark.parametrize(
    ("text", "twin"),
    [
        ("uniform(-a, b)", lambda a, b: stats.uniform(-a, a + b)),
        ("loguniform(a, a + b)", lambda a, b: stats.loguniform(a, a + b)),
        ("normal(a-log(2), b * c)", lambda a, b: stats.norm(a - np.log(2), 3 * b)),
        ("lognormal(log(a), b)", lambda a, b: stats.lognorm(b, scale=a)),
        ("halfnormal(a)", lambda a, b: stats.halfnorm(scale=a)),
        ("halfcauchy(a)", lambda a, b: stats.halfcauchy(scale=a)),
        ("cauchy(a, b)", stats.cauchy),
        ("laplace(a, b)", stats.laplace),
        ("student_t(a, 1, b)", lambda a, b: stats.t(a, 1, b)),
        ("beta(a, b)", stats.beta),
        ("gamma(a, rate=b)", lambda a, b: stats.gamma(a, scale=1 / b)),
        ("exponential(scale=a)", lambda a, b: stats.expon(scale=a)),
        ("normal(0, 1, low=-a, high=b)", lambda a, b: stats.truncnorm(-a, b)),
        ("normal(-50 * a, 1, low=0)", lambda a, b: stats.truncnorm(50 * a, np.inf, -50 * a)),
        ("normal(50 * a, 1, high=0)", lambda a, b: stats.truncnorm(-np.inf, -50 * a, 50 * a)),
    ],
)
def test_a_prior_that_names_parameters_agrees_with_scipy_at_their_values(text, twin):
    priors = {**vector("x", text, 3), "a": "uniform(1, 3)", "b": "uniform(1, 2)"}
    space = pickle.loads(pickle.dumps(ParameterSpace(priors, {"c": 3})))
    theirs = twin(1 + 2 * SHARES[:, 3:4], 1 + SHARES[:, 4:])
    values = space.from_unit(SHARES)
    assert_allclose(values[:, :3], theirs.ppf(SHARES[:, :3]), rtol=1e-7, atol=1e-12)
    assert_allclose(space.to_unit(values), SHARES, atol=1e-9)
    expected = theirs.logpdf(values[:, :3]).sum(axis=1) - np.log(2)
    assert_allclose(space.log_prior(values), expected, atol=1e-9)
    assert space.log_prior(values[0]) == pytest.approx(expected[0])
    assert np.isfinite(space.log_prior(space.from_unit([[0] * 5, [1] * 5]))).all()
    assert str(space.priors["x[1]"]) == text


def test_a_discrete_prior_may_name_a_parameter():
    space = ParameterSpace({"k": "integer(1, n)", "n": "integer(1, 2)"})
    drawn = space.draw(20_000, np.random.default_rng(1))
    sets, counts = np.unique(drawn, axis=0, return_counts=True)
    assert_array_equal(sets, [[1, 1], [1, 2], [2, 2]])
    assert_allclose(counts / 20_000, [0.5, 0.25, 0.25], atol=0.012)
    assert_allclose(np.exp(space.log_prior([*sets, [2, 1]])), [0.5, 0.25, 0.25, 0])


def test_a_vector_goes_element_by_element_and_an_element_is_a_name():
    priors = {**vector("x", "normal(m, 1)", 2), "m[1]": "normal(x[0], 1)"}
    with pytest.raises(InputError, match="circle"):
        ParameterSpace(priors, {"m[0]": 10})
    priors = {**vector("x", "normal(m, 1)", 2), "m[1]": "uniform(0, 4)", "y": "normal(x[1], 1)"}
    space = ParameterSpace(priors, {"m[0]": 10})
    assert space.sizes == {"m": 2, "x": 2}
    assert_allclose(space.from_unit([0.5, stats.norm.cdf(1), 0.5, 0.5]), [10, 3, 2, 3])


def test_a_constraint_on_a_vector_holds_for_every_element():
    priors = vector("x", "uniform(0, 1)", 3) | vector("y", "uniform(0, 1)", 2)
    space = ParameterSpace(priors, {}, ["x > 0.2", "y[0] < y[1]"])
    expected = (SHARES[:, :3] > 0.2).all(axis=1) & (SHARES[:, 3] < SHARES[:, 4])
    assert_array_equal(space.allowed(SHARES), expected)
    with pytest.raises(InputError, match="differ in size"):
        ParameterSpace(priors, {}, ["x < y"])


def test_a_set_at_which_an_argument_is_invalid_is_left_out_as_by_a_constraint():
    space = ParameterSpace({"x": "normal(0, sd)", "sd": "normal(0, 1)", "z": "uniform(0, 1)"})
    assert space.constrained == ("x", "sd")
    assert_array_equal(
        space.broken([[0, 1, 0], [0, -1, 0]])["x ~ normal(0, sd) is defined"], [0, 1]
    )
    assert np.all(space.log_prior([[0, -1, 0], [0, 0, 0], [0, np.nan, 0]]) == -np.inf)
    x, sd, _ = space.draw(5000, np.random.default_rng(1)).T
    assert stats.kstest(sd, stats.halfnorm.cdf).pvalue > 0.01
    assert stats.kstest(x / sd, stats.norm.cdf).pvalue > 0.01


def test_a_parameter_named_like_a_constant_is_the_parameter():
    space = ParameterSpace({"x": "normal(e, pi)"}, {"e": 7})
    assert_allclose(space.from_unit([stats.norm.cdf(1)]), [7 + np.pi])


def test_a_vector_is_one_factor_whatever_its_size():
    space = ParameterSpace(vector("x", "normal(mu, 1)", 500) | {"mu": "normal(0, 1)"})
    assert [columns for columns, _ in space.factors(np.zeros((1, 501)))] == [500, slice(0, 500)]


def test_a_prior_that_names_parameters_has_no_marginal_to_give():
    each = prior("normal(mu, 1)", ["mu"])
    for method in each.quantile, each.cdf, each.survival, each.log_density:
        with pytest.raises(InputError, match='depends on "mu"'):
            method(0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal(x, 1)", '"x" names "x"'),
        ("normal(y, 1)", 'circle: "y" names "x" names "y"'),
        ("normal(muu, 1)", 'Did you mean "mu"?'),
        ("normal(mu, -1)", "sd must be above 0, not -1"),
        ("normal(mu, s)", "sd must be above 0, not -2"),
        ("normal(m, 1)", '"m" has size 2'),
        ("gamma(mu, rate=1, high=3)", "can be truncated, not a gamma"),
        ("triangular(0, mu, 1)", "cannot name a parameter"),
        ("choice(1, mu)", "cannot name a parameter"),
        ("mixture(normal(mu, 1), normal(0, 1))", "cannot name a parameter"),
        ("scipy.norm(mu)", "cannot name a parameter"),
        ("normal(0, log(-mu))", 'met "x ~ normal(0, log(-mu)) is defined"'),
    ],
)
def test_a_faulty_hierarchy_is_explained(text, message):
    priors = {"y": "normal(x, 1)", "x": text, "mu": "uniform(0, 1)"}
    with pytest.raises(InputError, match=re.escape(message)):
        ParameterSpace(priors, {"s": -2, "m[0]": 0, "m[1]": 1}).draw(1, np.random.default_rng(0))


@pytest.mark.parametrize(("name", "text"), [("e", "uniform(3, e)"), ("tau", "half normal(tau)")])
def test_a_hyperparameter_is_found_however_it_is_written(line_study, name, text):
    study = line_study(parameters={"slope": text, "intercept": 0, name: "uniform(4, 5)"})
    assert study.space.priors["slope"].parents == (name,)


def test_a_space_must_hold_the_parents_of_its_priors():
    with pytest.raises(InputError, match='no parameter "mu"'):
        ParameterSpace({"a": prior("normal(mu, 1)", ["mu"])})
