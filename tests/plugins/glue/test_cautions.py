"""Cautions on bands that are known exactly."""

import attrs
import numpy as np
import pytest

import equifinal


def observations(below, inside, above, on_the_lower_bound=0):
    return np.repeat([1.0, 50, 99, 5], [below, inside, above, on_the_lower_bound])


@pytest.mark.parametrize(
    ("counts", "lies"),
    [
        ((0, 180, 20), "too low"),
        ((30, 168, 2), "too high"),
        ((10, 180, 10), None),
        ((0, 45, 5), None),
        ((150, 1000, 300), None),
        ((0, 100, 20, 80), None),
    ],
)
def test_misses_are_counted_by_side_and_a_lopsided_band_is_named(level_study, counts, lies):
    result = level_study(observations(*counts)).run()
    below, above, summary = counts[0] / sum(counts), counts[2] / sum(counts), result.summary
    shares = [summary[key]["y"] for key in ("below", "coverage", "above")]
    assert shares == pytest.approx([below, 1 - below - above, above])
    assert f"{below:.1%} lie below them, and {above:.1%} above" in str(result)
    assert len(summary["cautions"]) == bool(lies)
    assert lies is None or ("lopsided" in str(result) and lies in str(result))


def test_held_out_misses_are_counted_apart_and_compared(level_study):
    y = np.r_[observations(5, 90, 5), observations(0, 20, 30)]
    result = level_study(y, data={"validation": 100, "time": "x"}).run()
    assert (result.summary["above"], result.summary["validation"]["above"]) == (
        {"y": 0.05},
        {"y": 0.6},
    )
    compared = equifinal.compare({"one": result, "other": level_study(y[:100]).run()})
    assert compared.figures["held out, y: above"] == {"one": 0.6}
    assert compared.figures["y: below"] == {"one": 0.05, "other": 0.05}
    assert "one: The band of y is lopsided: of 50 held-out" in str(compared)


@pytest.mark.parametrize(
    ("limits", "least", "said"),
    [
        ([0, None], 1, "lower bound is below 0 on 5 of 20 rows, as far as -5"),
        ([None, 90], 1, "upper bound is above 90 on 14 of 20 rows, as far as 104"),
        ([-5, 104], 1, None),
        (None, 0, "negative on 5 of 20 rows, as far as -5, although no observation is"),
        (None, -1, None),
    ],
)
def test_a_band_that_passes_its_outputs_range_is_named(level_study, limits, least, said):
    result = level_study(np.r_[least, np.full(19, 50.0)], lambda x, a: a + x - 10).run()
    ranges = {} if limits is None else {"y": limits}
    cautions = attrs.evolve(result, record=result.record | {"ranges": ranges}).summary["cautions"]
    assert [said in caution for caution in cautions] == [True] * bool(said)


def test_shares_that_rest_on_default_priors_say_so():
    rain = np.random.default_rng(0).exponential(5, 30)
    table = {"rain": rain, "pet": np.ones(30), "flow": rain / 2}

    def run(**own):
        structures = [{"use": "hymod", "name": x, "parameters": own} for x in ("one", "two")]
        sampler = {"use": "sobol", "runs": 64}
        return equifinal.Study(
            data=table, structures=structures, sampler=sampler, measures="rmse"
        ).run()

    chosen = {"cmax": "uniform(1, 9)", "bexp": 1, "alpha": 0.5, "ks": 0.01}
    result = run(**chosen)
    for each in result, equifinal.revise(result, {"quantiles": [0.25]}):
        assert 'default priors: "kq" of one; "kq" of two.' in str(each)
    assert "default priors" not in str(run(**chosen, kq="uniform(0.1, 0.9)"))
