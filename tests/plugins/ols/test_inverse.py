"""Inverse prediction against Fieller's closed form, and the mean of a transformed response."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from equifinal import InputError
from equifinal_ols import OLSRegressor

RNG = np.random.default_rng(0)
X, NOISE = np.linspace(1, 10, 10), RNG.normal(size=10)


def fieller(x, y, new, replicates=1):
    """The real roots of Fieller's quadratic, and whether the set lies between them."""
    fit, centred = stats.linregress(x, y), x - x.mean()
    squares = centred @ centred
    reach = stats.t.ppf(0.975, len(x) - 2) ** 2 * fit.stderr**2
    gap, leading = new - y.mean(), fit.slope**2 - reach
    constant = gap**2 - reach * squares * (1 / replicates + 1 / len(x))
    roots = np.roots([leading, -2 * fit.slope * gap, constant])
    return sorted(x.mean() + roots[np.isreal(roots)].real), leading > 0


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (-1e6, 0), (1, 1e7)])
@pytest.mark.parametrize("slope", [0, 0.15, 0.3, -5, 1e4])
def test_a_line_gives_fiellers_set(slope, unit, origin):
    x, y, new = origin + unit * X, slope * X + NOISE, 4 * slope + np.array([0.1, 3, -40])
    line = OLSRegressor().fit(x[:, None], y)
    found = line.predict_inverse(new, replicates=[1, 3, 2])
    np.testing.assert_allclose(found["estimate"], (new - line.intercept_) / line.coef_[0])
    for row, each, replicates in zip(found.to_dict("records"), new, [1, 3, 2], strict=True):
        roots, between = fieller(x, y, each, replicates)
        ends = np.array(roots if between else [-np.inf, *roots, np.inf])
        assert row["shape"] == ("interval" if between else "disjoint" if roots else "unbounded")
        np.testing.assert_allclose(np.ravel(row["pieces"]) - origin, ends - origin, rtol=1e-6)
        assert (row["lower"], row["upper"]) == (row["pieces"][0][0], row["pieces"][-1][1])


@pytest.mark.parametrize("power", [0, 1.5])
def test_a_power_law_is_inverted_on_its_own_scales(power):
    table = pd.DataFrame({"x": X, "y": X**power * np.exp(NOISE / 5)})
    found = OLSRegressor(formula="log(y) ~ log(x)").fit(table).predict_inverse(3).iloc[0]
    roots, between = fieller(np.log(X), np.log(table.y), np.log(3))
    assert between == (power > 0) == (found["shape"] == "interval")
    ends = np.exp(roots if between else [-np.inf, *roots, np.inf])
    np.testing.assert_allclose(np.ravel(found["pieces"]), ends)


def test_a_set_that_ends_only_where_floats_overflow_has_no_end():
    line = OLSRegressor(formula="y ~ exp(x / 5)").fit(pd.DataFrame({"x": X, "y": NOISE}))
    assert line.predict_inverse(0)["pieces"][0] == [(-np.inf, np.inf)]


def test_a_parabola_has_two_pieces_or_none():
    table = pd.DataFrame({"x": X, "y": 30 * X - X**2 + NOISE / 10})
    line = OLSRegressor(formula="y ~ x + I(x**2)").fit(table)
    found = line.predict_inverse([125, 300, np.nan])
    assert found["shape"].fillna("").tolist() == ["disjoint", "empty", ""]
    assert found["estimate"][0] == pytest.approx(5, abs=0.01)
    ends = np.ravel(found["pieces"][0])
    np.testing.assert_allclose(abs(line.predict_interval(ends) - 125).min(axis=1), 0, atol=1e-9)
    assert ends[0] < 5 < ends[1] < ends[2] < 25 < ends[3]


def test_other_inputs_and_weights_are_each_rows_own():
    table = pd.DataFrame({"x": X, "batch": ["a", "b"] * 5, "y": 3 * X + NOISE + [0, 4] * 5})
    line = OLSRegressor(formula="y ~ x * batch").fit(table, sample_weight=1 / X)
    given, weights = {"batch": ["a", "b"]}, [0.5, 0.1]
    found = line.predict_inverse([12, 20], given=given, sample_weight=weights)
    upper = line.predict_interval({"x": found["lower"], **given}, sample_weight=weights)[:, 1]
    np.testing.assert_allclose(upper, [12, 20])
    for bad in {}, {"given": {"x": 1}}, {"given": given, "replicates": 0.5}:
        with pytest.raises(InputError):
            line.predict_inverse([12, 20], **bad)


@pytest.mark.parametrize(
    ("response", "back"),
    [("log", np.exp), ("log10", lambda z: 10**z), ("log1p", np.expm1), ("sqrt", np.square)],
)
def test_the_mean_of_a_transformed_response(response, back):
    table = pd.DataFrame({"x": X, "y": back(3 + X / 10 + NOISE / 3)})
    line = OLSRegressor(formula=f"{response}(y) ~ x").fit(table)
    normal = stats.norm(line.intercept_ + 4 * line.coef_[0], line.sigma_ / 2**0.5)
    mean = normal.expect(back, lb=-5, ub=12)
    assert line.predict_mean(4, sample_weight=2) == pytest.approx([mean])
    details = line.prediction_details(4, sample_weight=2)
    assert [*details["median"], *details["mean"]] == pytest.approx([back(normal.mean()), mean])


def test_rows_in_another_order_are_refused():
    table = pd.DataFrame({"x": X, "k": ["a", "b"] * 5, "y": 3 * X + NOISE})
    line, other = OLSRegressor(formula="y ~ x * k").fit(table), table[::-1]
    for call in (
        lambda: line.predict_inverse(table.y, given=other[["k"]]),
        lambda: line.predict_inverse(table.y, given={"k": other.k}),
        lambda: line.predict_inverse(table.y, given={"k": "a"}, replicates=other.x),
        lambda: line.predict_inverse(table.y, given={"k": "a"}, sample_weight=other.x),
        lambda: line.predict_interval(table, sample_weight=other.x),
    ):
        with pytest.raises(InputError, match="another order"):
            call()


def test_after_a_weighted_fit_no_weight_is_guessed():
    table = pd.DataFrame({"x": X, "y": np.exp(X + NOISE / 9)})
    fitted = OLSRegressor(formula="log(y) ~ x").fit(table, sample_weight=1 / X)
    line = OLSRegressor.from_json(fitted.to_json())
    for method in line.predict_inverse, line.predict_mean:
        with pytest.raises(InputError, match="needs each new row's weight"):
            method(4)
    with pytest.warns(UserWarning, match="No mean"):
        assert "mean" not in line.prediction_details(4)
    one, other = (line.predict_inverse(40, sample_weight=w)["estimate"][0] for w in (1, 0.01))
    assert one == pytest.approx(other)
