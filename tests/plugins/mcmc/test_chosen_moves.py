import emcee
import numpy as np
import pytest
from scipy import stats

import equifinal

QUICK = {"ess": 400, "searches": 4}
PRIORS = dict.fromkeys("abc", "normal(0, 10)")
STUDY = """
data = { file = { y = [0.2, 0.5, 1.1] }, observed = { y = "y" } }
model = { use = "equations", equations = "y = a" }
parameters = { a = "normal(0, 1)" }
measures = [{ use = "gaussian", sigma = 1 }]
sampler = { use = "emcee", ess = 200, searches = 4, moves = MOVES }
"""


def correlated(a, b, c):
    return -(a**2 + ((b - a) / 0.3) ** 2 + c**2) / 2


@pytest.mark.parametrize(
    ("moves", "named"),
    [
        (["stretch"], "stretch (Goodman and Weare, 2010), 100%"),
        (["walk"], "walk"),
        (["kde"], "KDEMove"),
        ([("de", 4), ("de-snooker", 1)], "2014), 80%; snooker"),
        (["de-snooker"], "snooker"),
        (["independence"], "were: independence (Tierney, 1994), 100%"),
        (["pcn"], "were: preconditioned Crank-Nicolson (Cotter et al., 2013), 100%"),
        (["de-mc"], "were: differential evolution"),
        ([("independence", 3), emcee.moves.GaussianMove(1e-4)], "75%; GaussianMove, 25%"),
    ],
)
@pytest.mark.slow
def test_any_move_keeps_the_posterior_and_is_named_in_the_method(sampled, moves, named):
    result = sampled(correlated, PRIORS, options=QUICK | {"moves": moves})
    assert result.status == "done"
    assert result.runs.c.std() == pytest.approx(0.995, rel=0.1)
    assert stats.kstest(result.runs.a, stats.norm(0, 0.99).cdf).statistic < 0.09
    assert named in " ".join(result.summary["diagnostics"]["method"])


def test_a_users_move_is_the_one_that_moves_the_walkers(sampled):
    class Still(emcee.moves.Move):
        def propose(self, model, state):
            return state, np.zeros(len(state.coords), dtype=bool)

    result = sampled(correlated, PRIORS, options=QUICK | {"moves": [Still()], "runs": 40_000})
    assert result.status == "not converged"
    assert result.summary["diagnostics"]["acceptance"] == 0


def loaded(folder, moves):
    (folder / "study.toml").write_text(STUDY.replace("MOVES", moves))
    return equifinal.load_study(folder / "study.toml")


@pytest.mark.slow
def test_a_study_file_takes_a_move_from_a_python_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import emcee\ndef wide():\n    return emcee.moves.StretchMove(3)\n"
    )
    result = loaded(tmp_path, '[["mine.py:wide", 2], "de"]').run(tmp_path / "out")
    assert result.summary["parameters"]["a"]["mean"] == pytest.approx(1.8 / 4, abs=0.12)
    assert "wide, 67%" in " ".join(result.summary["diagnostics"]["method"])


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ('["strech"]', 'Did you mean "stretch"'),
        ('[["de", 0]]', "above 0"),
        ('["emcee.moves:DESnookerMove"]', 'Write "de-snooker"'),
        ('["collections:Counter"]', "must return an emcee.moves.Move"),
    ],
)
def test_a_wrong_move_is_refused(tmp_path, moves, message):
    with pytest.raises(equifinal.InputError, match=message):
        loaded(tmp_path, moves).run()


def test_too_few_walkers_to_span_the_parameters_are_refused(sampled):
    with pytest.raises(equifinal.InputError, match="at least 10"):
        sampled(correlated, PRIORS, options={"moves": ["stretch"], "walkers": 8})


def test_moves_that_cannot_cross_between_modes_are_not_converged(sampled):
    def uneven(a):
        return np.logaddexp(-(((a - 3) / 0.1) ** 2), np.log(0.01) - ((a + 3) / 0.1) ** 2)

    result = sampled(uneven, {"a": "normal(0, 3)"}, options={"ess": 400, "moves": ["de"]})
    assert result.status == "not converged"
    assert 'Add "independence"' in result.summary["problems"][0]


def test_a_stored_result_says_that_it_cannot_hold_a_scripts_move(tmp_path):
    loaded(tmp_path, "[]")
    moves = {"sampler.moves": ["independence", emcee.moves.StretchMove()]}
    equifinal.load_study(tmp_path / "study.toml", moves).run(tmp_path / "out", report=False)
    with pytest.raises(equifinal.InputError, match="was an object in a script"):
        equifinal.revise(tmp_path / "out", {"quantiles": [0.1, 0.5, 0.9]})
