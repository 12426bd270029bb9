import numpy as np
import pytest

import equifinal


def test_compare_sets_results_side_by_side(line_study, tmp_path, command):
    def study(**keys):
        return line_study(measures={"use": "gaussian", "sigma": 1}, criteria=[], **keys)

    formal, informal = study().run(tmp_path / "formal"), line_study().run(tmp_path / "glue")
    status, printed = command("compare", formal.folder, informal.folder, "--out", tmp_path)
    assert status == 0
    assert "include the noise" in printed
    assert "different observations" not in printed
    compared = equifinal.compare([formal, informal])
    assert compared.figures["y: CRPS"] == {
        "formal": formal.summary["crps"]["y"],
        "glue": informal.summary["crps"]["y"],
    }
    assert compared.bounds.query("result == 'glue'").q95.tolist() == informal.bounds.q95.tolist()
    assert command("compare", formal.folder, informal.folder, "--out", tmp_path)[0] == 2
    shorter = str(equifinal.compare([formal, study(warmup=2).run()]))
    assert "different observations of y" in shorter
    assert "different periods" in shorter
    assert "different periods" not in printed


def test_the_gap_in_elpd_between_two_fixed_lines_is_that_of_their_densities(line_study, line_data):
    def result(slope):
        parameters = {"slope": slope, "intercept": "uniform(0.9999, 1.0001)"}
        measures = {"use": "gaussian", "sigma": 1}
        return line_study(parameters=parameters, measures=measures, criteria=[]).run()

    squares = [(line_data["y"] - slope * line_data["x"] - 1) ** 2 / 2 for slope in (2, 2.3)]
    gap = squares[0] - squares[1]
    found = equifinal.compare({"right": result(2), "steep": result(2.3)}).figures
    assert found["LOO: less the best (se)"]["right"] == "0.0 (0.0)"
    shown = map(float, found["LOO: less the best (se)"]["steep"].strip(")").split(" ("))
    assert list(shown) == pytest.approx([gap.sum(), np.sqrt(len(gap) * gap.var())], abs=0.06)
