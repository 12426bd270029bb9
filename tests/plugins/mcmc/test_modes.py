"""Modes, of exact draws from posteriors whose modes are known."""

import json

import numpy as np
import pytest
from scipy import stats

import equifinal

SIZE = 3000


class AsItIs(equifinal.Measure):
    direction = "higher"

    def bind(self, observed):
        return lambda simulated: simulated[:, 0].copy()

    def log_likelihood(self, scores):
        return scores


def exactly(draw, log_likelihood, priors, repeats=1):
    """Independent draws from the posterior, each stored `repeats` times, as four chains."""

    class Sampler(equifinal.Sampler):
        ratio, targeted = "unnormalised", True

        def sample(self, space, rng, evaluate):
            runs = evaluate(draw(rng))
            ids = np.repeat(runs.ids, repeats)
            return equifinal.Draws(ids, -runs.log_likelihood[ids], 4, effective_size=SIZE)

    def model(**parameters):
        return log_likelihood(np.column_stack([*parameters.values()]))[:, None]

    return equifinal.Study(
        data={"file": {"y": [0.0]}, "observed": {"y": "y"}},
        model={"use": model, "batch": True},
        parameters={f"x{i}": prior for i, prior in enumerate(priors)},
        sampler=Sampler(),
        measures=AsItIs(),
    ).run(workers=1)


def mixture(centres, shares, sds=1.0, mixing=None, **how):
    """Of round normal distributions, seen through a linear map."""
    centres, shares = np.array(centres, float), np.array(shares) / np.sum(shares)
    sds, width = np.broadcast_to(sds, len(shares)), centres.shape[1]
    mixing = np.eye(width) if mixing is None else mixing

    def draw(rng):
        which = rng.choice(len(shares), SIZE, p=shares)
        return (centres[which] + sds[which, None] * rng.normal(size=(SIZE, width))) @ mixing

    def log_likelihood(x):
        z = x @ np.linalg.inv(mixing)
        terms = [stats.norm.logpdf(z, c, sd).sum(1) for c, sd in zip(centres, sds, strict=True)]
        return np.logaddexp.reduce(np.log(shares)[:, None] + terms)

    return exactly(draw, log_likelihood, ["uniform(-1e4, 1e4)"] * width, **how)


def modes_of(result):
    return result.summary["analyses"].get("modes", {}).get("modes", [])


def check_shares(result, shares):
    found, shares = modes_of(result), np.sort(shares)[::-1] / np.sum(shares)
    errors = np.sqrt(shares * (1 - shares) / SIZE)
    assert len(found) == len(shares)
    assert (np.abs([mode["share"] for mode in found] - shares) < 4 * errors).all()
    assert [mode["share_error"] for mode in found] == pytest.approx(errors, rel=0.3)


def test_each_mode_has_its_share_its_parameters_and_its_draws():
    result = mixture([[-3] * 10, [3] * 10], [0.2, 0.8], [1, 0.5], repeats=3)
    check_shares(result, [0.8, 0.2])
    for mode, centre, sd in zip(modes_of(result), (3, -3), (0.5, 1), strict=True):
        expected = [centre, sd, centre - 1.645 * sd, centre, centre + 1.645 * sd]
        assert [*mode["parameters"]["x4"].values()] == pytest.approx(expected, abs=0.25 * sd)
    numbers = result.findings["modes"].arrays["mode"][1]
    assert (numbers == np.where(result.runs.filter(like="x").mean(axis=1) > 0, 1, 2)).all()
    assert "the mean lies in neither for" in result.summary["cautions"][-1]
    assert f"{modes_of(result)[1]['share']:.1%}" in result.findings["modes"].text


def test_a_light_mode_that_differs_in_one_of_twenty_parameters_is_found():
    result = mixture([np.zeros(20), 10 * np.eye(20)[7]], [0.98, 0.02])
    check_shares(result, [0.98, 0.02])
    assert "has 2 modes" in str(result)
    assert "lies in neither" not in str(result)  # It lies in the heavy one.


def test_modes_that_no_single_parameter_shows_are_found():
    turn = stats.ortho_group.rvs(8, random_state=0)
    mixing = np.geomspace(1, 50, 8)[:, None] * turn
    check_shares(mixture([np.zeros(8), 9 * np.eye(8)[0]], [2, 1], mixing=mixing), [2, 1])


def test_a_lattice_of_modes_is_found_whole():
    centres = [(i, j) for i in range(6) for j in range(6) if (i + j) % 2 == 0]
    shares = [0.5 ** np.isin(centre, [0, 5]).sum() for centre in centres]
    check_shares(mixture(centres, shares, 0.02), shares)


def test_a_wide_mode_is_not_cut_by_the_valley_between_two_others():
    check_shares(mixture([[-5, 0], [5, 0], [0, 70]], [5, 4, 1], [0.3, 0.3, 8]), [5, 4, 1])


@pytest.mark.parametrize(
    "bend",
    [
        lambda a, b: 10 * a**2 + 0.1 * b,
        lambda a, b: np.sin(3 * a) + 0.05 * b,
        lambda a, b: np.tanh(8 * a) + 0.02 * b,
    ],
    ids=["banana", "wave", "step"],
)
def test_a_bent_ridge_is_one_mode(bend):
    def draw(rng):
        a, b = rng.normal(size=(2, SIZE))
        return np.column_stack([a, bend(a, b)])

    def log_likelihood(x):
        a, y = x.T
        return -0.5 * (a**2 + ((y - bend(a, 0)) / bend(0, 1)) ** 2)

    assert not modes_of(exactly(draw, log_likelihood, ["uniform(-1e4, 1e4)"] * 2))


def test_a_funnel_is_one_mode():
    def draw(rng):
        v = rng.normal(0, 3, (SIZE, 1))
        return np.hstack([v, rng.normal(0, np.exp(v / 2), (SIZE, 4))])

    def log_likelihood(x):
        effects = stats.norm.logpdf(x[:, 1:], 0, np.exp(x[:, :1] / 2))
        return stats.norm.logpdf(x[:, 0], 0, 3) + effects.sum(axis=1)

    assert not modes_of(exactly(draw, log_likelihood, ["uniform(-1e4, 1e4)"] * 5))


@pytest.mark.parametrize(
    "prior",
    ["cauchy(0, 1)", "gamma(0.2, rate=1)", "lognormal(0, 4)", "integer(0, 2)", "choice(1, 2, 50)"],
)
def test_heavy_tails_skew_whole_numbers_and_repeats_make_no_modes(prior):
    def draw(rng):
        return equifinal.prior(prior).quantile(rng.random((SIZE, 3)))

    assert not modes_of(exactly(draw, lambda x: 0 * x[:, 0], [prior] * 3, repeats=4))


def test_a_whole_number_may_have_modes_of_its_own():
    def draw(rng):
        return rng.choice([20, 21, 60], (SIZE, 1))

    result = exactly(draw, lambda x: 0 * x[:, 0], ["integer(0, 100)"])
    check_shares(result, [2, 1])


def test_a_weighted_sample_has_its_modes_in_every_file_and_after_a_revision(tmp_path):
    """With y = a², the modes mirror each other, so the prior's ratio at a = ±2 gives the shares."""
    result = equifinal.Study(
        data={"file": {"t": range(6), "y": [4.0] * 6}, "time": "t", "observed": {"y": "y"}},
        model={"use": "equations", "equations": "y = a * a + 0 * t"},
        parameters={"a": "normal(1, 2)"},
        sampler={"use": "monte-carlo", "runs": 20_000},
        measures={"use": "gaussian", "sigma": 1.0},
    ).run(tmp_path, workers=1)
    sharper = equifinal.revise(tmp_path, {"measures.sigma": 0.5}, workers=1, say=lambda _: None)
    for each, sd in (equifinal.open_result(tmp_path), 0.102), (sharper, 0.051):
        heavy, light = modes_of(each)
        assert abs(heavy["share"] - 1 / (1 + np.exp(-1))) < 4 * heavy["share_error"] < 0.07
        assert light["parameters"]["a"]["mean"] == pytest.approx(-2, abs=0.04)
        assert heavy["parameters"]["a"]["sd"] == pytest.approx(sd, rel=0.1)
    assert json.loads((tmp_path / "summary.json").read_text()) == result.summary
    page = (tmp_path / "report.html").read_text()
    assert "the mean lies in neither for a" in page
    assert "overall mean</text>" in page
