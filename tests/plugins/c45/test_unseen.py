import pandas as pd
import pytest

import equifinal_fit
from equifinal_c45 import C45Classifier, UnseenLevelWarning

NEW = pd.DataFrame({"soil": ["silt", "peat", "CLAY", None, "peat"], "depth": [1, 2, 3, 4, None]})


def test_unseen_levels_are_counted_and_gaps_are_not(ponds):
    model = C45Classifier().fit(*ponds)
    assert model.unseen_levels(NEW) == {"soil": {"peat": 2, "silt": 1}}
    assert model.unseen_levels(NEW.astype({"soil": "category"})[2:4]) == {}
    with pytest.warns(UnseenLevelWarning, match=r'"soil", "peat" \(2 rows\), "silt" \(1 row\)\.'):
        model.predict(NEW)


def test_many_unseen_levels_are_summed_up(ponds):
    new = pd.DataFrame({"soil": [f"s{n}" for n in range(50)] * 2, "depth": 1})
    with pytest.warns(UnseenLevelWarning, match=r"and 45 more \(90 rows\)"):
        C45Classifier().fit(*ponds).predict_proba(new)


def test_the_command_names_them_once(ponds, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    pd.concat(ponds, axis=1).to_csv("ponds.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    equifinal_fit.fit("c45", "ponds.csv", "state", cv=0).learner.save("tree.json")
    status, shown = command("fit", "tree.json", "new.csv")
    assert (status, shown.count('"peat" (2 rows)')) == (0, 1)
