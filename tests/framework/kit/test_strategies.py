import numpy as np
from hypothesis import Phase, find, given, settings

import equifinal
from equifinal.testing import strategies

SPACE = equifinal.ParameterSpace({"a": "uniform(0, 1)", "n": "integer(1, 3)"}, {}, ["a * n < 1.2"])


@given(strategies.parameter_sets(SPACE))
def test_parameter_sets_keep_to_priors_and_constraints(sets):
    a, n = sets.T
    assert len(sets)
    assert ((a > 0) & (a < 1) & np.isin(n, [1, 2, 3]) & (a * n < 1.2)).all()


@given(strategies.simulations([1.0, 0.0, 3.0], extreme=True))
def test_simulations_are_finite_read_only_and_time_major(simulated):
    assert simulated.shape[1] == 3
    assert np.isfinite(simulated).all()
    assert simulated.T.flags.c_contiguous
    assert not simulated.flags.writeable


@given(strategies.observations(["error"], max_outputs=3))
def test_observations_have_one_entry_a_cell_output_by_output(observed):
    arrays = observed.rows, observed.times, observed.outputs, observed.columns["error"]
    assert {len(array) for array in arrays} == {len(observed.values)}
    assert list(dict.fromkeys(observed.outputs)) == list(range(len(observed.output_names)))


def test_score_tables_have_ties_beside_failed_runs():
    def awkward(table):
        scored = table[~np.isnan(table).all(axis=1)]
        return len(np.unique(scored, axis=0)) < len(scored) < len(table)

    search = settings(max_examples=200, phases=[Phase.generate])
    assert find(strategies.score_tables(2), awkward, settings=search).shape[1] == 2
