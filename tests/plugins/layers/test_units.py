import numpy as np
import pandas as pd
import pint
import pytest

from equifinal import InputError
from equifinal_layers import LayeredRegressor
from equifinal_layers.algebra.dimensions import Units

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(1, 5, (60, 3)), columns=["L", "g", "m"])
PENDULUM = {"L": "m", "g": "m/s2", "m": "kg", "y": "s"}


def test_units_narrow_the_search_to_the_dimensionless_groups():
    y = 2 * np.pi * np.sqrt(X.L / X.g).to_numpy() * RANDOM.normal(1, 0.03, len(X))
    model = LayeredRegressor(units=PENDULUM, max_evaluations=30).fit(X[:4], y[:4])
    np.testing.assert_allclose(model.predict(X), 2 * np.pi * np.sqrt(X.L / X.g), rtol=0.05)
    assert model.constants_.empty
    assert "every constant is a pure number" in model.describe()


def test_the_groups_of_drag_are_reynolds_number_and_a_force():
    units = Units.of(["kg/m3", "m/s", "mm", "Pa s", "N"])
    reynolds, scale = units.groups([0, 1, 2, 3])
    assert (reynolds / reynolds[0]).tolist() == [1, 1, 1, -1]
    np.testing.assert_allclose(scale @ units.dimensions[:-1], units.dimensions[-1])


@pytest.mark.parametrize("forms", [None, {"t": "q * k * t / (1 + k * t)"}])
def test_the_printed_formula_is_consistent_by_pints_arithmetic(grid, forms, tmp_path):
    rows, units = grid(t=np.linspace(1, 5, 9), z=[1.0, 2, 3, 5]), {"t": "h", "z": "mg", "y": "ft"}
    y = (rows.z * rows.t / (1 + rows.t)).rename("y")  # with no constant to be seen in these units
    LayeredRegressor(units=units, forms=forms).fit(rows, y).save(tmp_path / "fit.json")
    model, quantity = LayeredRegressor.load(tmp_path / "fit.json"), pint.UnitRegistry().Quantity
    printed = model.describe().split("Constants of y = ")[1].splitlines()[0]
    names = {name: quantity(value, unit) for name, value, unit in model.constants_.itertuples()}
    result = eval(printed, names | {"t": quantity(120, "min"), "z": quantity(0.003, "g")})
    assert result.m_as("ft") == pytest.approx(2)


def test_a_constant_with_a_unit_is_not_rounded_to_a_simple_number():
    y = 3 * X.L.to_numpy() + RANDOM.normal(0, 0.1, len(X))
    model = LayeredRegressor(units=PENDULUM, max_evaluations=50_000).fit(X, y)
    ((value, unit),) = model.constants_.to_numpy()
    assert (value, unit) == (pytest.approx(X.L @ y / (X.L @ X.L)), "s m^-1")


def test_the_command_takes_units(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(F=6.674e-11 * X.m / X.L**2).to_csv(table := tmp_path / "table.csv", index=False)
    units = 'units={L="km", g="1", m="kg", F="m/s2"}'
    status, printed = command("fit", "layers", table, "--target", "F", "--set", units)
    assert status == 0
    assert "c1 = 6.674e-11 km^2 m kg^-1 s^-2" in printed


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ({"L": "m", "y": "s"}, '"g" has no unit'),
        (PENDULUM | {"LL": "m"}, 'no such column. Did you mean "L"'),
        (PENDULUM | {"L": "cubits of string"}, 'units, "L".*no known unit'),
        (PENDULUM | {"L": 3}, "units"),
    ],
)
def test_bad_units_are_explained(units, message):
    with pytest.raises(InputError, match=message):
        LayeredRegressor(units=units).fit(X, X.L.to_numpy())
