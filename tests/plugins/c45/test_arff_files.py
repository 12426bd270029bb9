"""`fit` takes an ARFF file as Weka does."""

import json
import re

import pytest

import equifinal_fit


def test_the_last_attribute_is_the_target_and_labels_are_as_declared(tmp_path):
    header = "@relation r\n@attribute doors {more, 4, 2, 3}\n@attribute kind {2, 1}\n@data\n"
    (tmp_path / "cars.arff").write_text(header + "2,1\n4,2\nmore,2\n" * 3)
    tree = equifinal_fit.fit("c45", tmp_path / "cars.arff", cv=0).learner.tree_text()
    assert tree == "doors = more: 2 (3)\ndoors = 4: 2 (3)\ndoors = 2: 1 (3)\ndoors = 3: 2 (0)"


@pytest.mark.parametrize("name", ["weather", "labor", "soybean", "credit-g", "glass"])
def test_the_tree_is_that_of_j48(shared_data, tmp_path, name):
    folder, lines = shared_data / "trees", ["@relation r"]
    for column, x in json.loads((folder / "schema.json").read_text())[name]["columns"].items():
        kind = x if x == "numeric" else "{" + ",".join(map(repr, x)) + "}"
        lines.append(f"@attribute {column!r} {kind}")
    rows = (folder / f"{name}.csv").read_text().splitlines()[1:]
    lines += ["@data", *(re.sub(r"[^,?]+", r"'\g<0>'", row) for row in rows)]
    (tmp_path / "data.arff").write_text("\n".join(lines))
    fitted = equifinal_fit.fit("c45", tmp_path / "data.arff", options={"min_gap": 1e-5}, cv=0)
    printed = (folder / "j48" / f"{name}.tree.txt").read_text().strip().split("\n\n")[1]
    assert fitted.learner.tree_text() == re.sub(r"\.0(?=[/)])", "", printed)
