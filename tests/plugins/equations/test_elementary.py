import itertools

import numpy as np
import pytest
from scipy import special

from equifinal_equations import machine
from equifinal_equations.machine import load_kernel

LIMITS = np.finfo(float)
MAGNITUDES = [0, 5e-324, 1e-310, LIMITS.tiny, 1e-200, 1e-17, 1e-8, 0.25, 0.5, 1 - 2**-53, 1]
MAGNITUDES += [1 + 2**-52, 1.5, 2, 2.5, 3, np.pi / 2, np.pi, 19, 40, 41, 709.78, 709.79, 745.1]
MAGNITUDES += [745.2, 1074, 1e6, 1e6 + 1, 2**52 + 1, 2**53, 1e22, 1e300, LIMITS.max, np.inf]
SPECIAL = np.array([*MAGNITUDES, *np.negative(MAGNITUDES, dtype=float), np.nan])
PAIRS = np.array(list(itertools.product(SPECIAL, repeat=2))).T

OTHER_NAMES = {"ln": np.log, "round": np.rint, "erf": special.erf, "erfc": special.erfc}
OF_ONE = "abs sign floor ceil round sqrt cbrt square exp expm1 log ln log1p log2 log10"
OF_ONE += " sin cos tan asin acos atan sinh cosh tanh erf erfc"


def ordinary():
    random = np.random.default_rng(1)
    spread = np.exp(random.uniform(-700, 700, 5000))
    near_one = 1 + random.normal(size=5000) * 10 ** random.uniform(-15, -1, 5000)
    uniform = [random.uniform(-reach, reach, 5000) for reach in (1, 30, 750, 1e6)]
    return np.concatenate([spread, -spread, near_one, *uniform, np.arange(2000) * np.pi / 2])


def assert_same(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-323)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


@pytest.fixture(autouse=True)
def _silent_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("name", OF_ONE.split())
def test_a_function_agrees_with_numpy_for_parameters_and_for_inputs(simulate, name):
    x = np.concatenate([SPECIAL, ordinary()])
    expected = (OTHER_NAMES.get(name) or getattr(np, name))(x)
    if name == "erfc":  # SciPy gives up on subnormal results, and is less exact near them.
        x, expected = x[~(x > 5)], expected[~(x > 5)]
    tolerance = 1e-14 if name.startswith("erf") else 7e-16
    vectorised = simulate(f"y = {name}(one * x)", {"one": 1}, {"x": x})[0]
    assert_same(vectorised, expected, tolerance)
    np.testing.assert_array_equal(simulate(f"y = {name}(x)", {}, {"x": x})[0], vectorised)


def test_the_gamma_functions_agree_with_scipy(simulate):
    x = np.array([0.1, 0.5, 3, 7.5, 100, -1.5])
    np.testing.assert_allclose(simulate("y = gamma(x)", {"x": x})[:, 0], special.gamma(x), 1e-13)
    np.testing.assert_allclose(simulate("y = lgamma(x)", {"x": x})[:, 0], special.gammaln(x), 1e-13)


def of_two(simulate, expression, a, b):
    return simulate(f"u = one * a\ny = {expression}", {"one": 1}, {"a": a, "b": b})[0]


def test_powers_agree_with_numpy_on_every_pair_of_special_values(simulate):
    assert_same(of_two(simulate, "u ** b", *PAIRS), np.power(*PAIRS), 2e-13)
    assert_same(of_two(simulate, "abs(u) ** b", *PAIRS), np.power(abs(PAIRS[0]), PAIRS[1]), 2e-13)


@pytest.mark.parametrize("bound", [0, 0.5, -1])
@pytest.mark.parametrize(("name", "limited"), [("max", np.maximum), ("min", np.minimum)])
def test_a_power_of_a_limited_base_agrees_with_numpy(simulate, name, limited, bound):
    a, b = PAIRS[:, ~((PAIRS[0] == 0) & np.signbit(PAIRS[0]))]  # max(-0.0, 0) may be either zero.
    assert_same(of_two(simulate, f"{name}(u, {bound}) ** b", a, b), limited(a, bound) ** b, 2e-13)


def test_the_error_of_a_power_grows_only_with_its_logarithm(simulate):
    random = np.random.default_rng(2)
    a, b = np.exp(random.normal(size=50_000) ** 3), random.uniform(-4, 4, 50_000)
    error = abs(of_two(simulate, "u ** b", a, b) / a**b - 1)
    assert (error < 4e-16 * (1 + abs(b * np.log(a)))).all()


@pytest.mark.parametrize(
    ("expression", "reference"),
    [
        ("min(u, b)", np.minimum),
        ("max(u, b)", np.maximum),
        ("max(0, u)", lambda a, b: np.maximum(0, a)),
        ("min(u, 0, b)", lambda a, b: np.minimum(np.minimum(a, 0), b)),
        ("max(u, 0 / 0)", lambda a, b: a * np.nan),
        ("clip(u, -1, b)", lambda a, b: np.clip(a, -1, b)),
        ("u % b", np.mod),
        ("u // b", np.floor_divide),
        ("atan2(u, b)", np.arctan2),
    ],
)
def test_functions_of_several_arguments_agree_with_numpy(simulate, expression, reference):
    found = of_two(simulate, expression, *PAIRS)  # C libraries round subnormals differently.
    np.testing.assert_allclose(found, reference(*PAIRS), 4e-16, 5e-324)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, 16, 17, -1, -2, 0.5, 0.75, -0.25, 3.5, 1 / 3])
def test_constant_powers_agree_with_numpy(simulate, exponent):
    x = np.array([0, 1e-9, 0.3, 1, 2, 7.7, 1e9, -0.3, -2, np.inf, np.nan])
    found = simulate(f"y = x ** ({exponent})", {}, {"x": x})[0]
    np.testing.assert_allclose(found, x**exponent, 1e-13 if exponent == 17 else 3e-15)


def test_division_by_a_parameter_is_exact(simulate):
    # 49 * (1 / 49) is below 1, so a reciprocal would give 0 periods and a store that is not full.
    y = simulate("y = floor(x / p) + (1 - x / p) ** b", {"p": 49, "b": 0.1}, {"x": [49]})
    assert y[0, 0] == 1


@pytest.mark.skipif("+avx2" not in machine.fingerprint(), reason="needs an x86 with AVX2")
@pytest.mark.parametrize("processor", [("x86-64", ""), ("haswell", "+avx")])
def test_older_processors_get_the_same_answers(simulate, monkeypatch, request, processor):
    machine.fingerprint()
    monkeypatch.setattr(machine, "_processor", lambda: processor)
    load_kernel.cache_clear()
    request.addfinalizer(load_kernel.cache_clear)
    a, x = np.linspace(0.1, 3, 70)[:, None], np.linspace(0, 900, 50)
    y = simulate("y = x ** a + exp(-a * x) + sin(a * x) + tanh(log1p(x))", {"a": a[:, 0]}, {"x": x})
    np.testing.assert_allclose(
        y, x**a + np.exp(-a * x) + np.sin(a * x) + np.tanh(np.log1p(x)), 1e-14
    )


def test_remainders_are_exact_even_beside_a_multiple(simulate):
    rng = np.random.default_rng(0)
    b = rng.choice([-1, 1], 20_000) * 10 ** rng.uniform(-12, 12, 20_000)
    multiples = np.floor(2 ** rng.uniform(-1, 30, 20_000)) * b * rng.choice([-1, 1], 20_000)
    for a in multiples, np.nextafter(multiples, 0), multiples * rng.uniform(1, 2, 20_000):
        np.testing.assert_array_equal(simulate("y = a % b", {"a": a, "b": b})[:, 0], a % b)
        np.testing.assert_array_equal(simulate("y = a // b", {"a": a, "b": b})[:, 0], a // b)
