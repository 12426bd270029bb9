"""The note on rows that lie outside the fitted ranges."""

import pytest

NOTE = 'Extrapolated: 2 of 4 rows, outside the fitted range of "a" (1 to 6) or "b" (1 to 4).'


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{a},{b},{a * b}" for a in range(1, 7) for b in range(1, 5)]
    (tmp_path / "old.csv").write_text("\n".join(["a,b,y", *rows, "50,1,"]))
    (tmp_path / "new.csv").write_text("a,b\n1,4\n7,0\n9,2\n3,\n")


@pytest.mark.parametrize("learner", ["sklearn.linear_model:Ridge", "layers", "ols"])
def test_one_note_counts_the_rows_outside(command, learner):
    status, printed = command("fit", learner, "old.csv", "--target", "y", "--predict", "new.csv")
    assert (status, printed.count("Extrapolated")) == (0, 1)
    assert (NOTE in printed) == (learner != "ols")


def test_a_saved_learner_remembers_its_ranges(command):
    command("fit", "layers", "old.csv", "--target", "y", "--out", "fit")
    assert NOTE in command("fit", "fit/learner.json", "new.csv")[1]


def test_rows_within_the_ranges_get_no_note(command, tmp_path):
    (tmp_path / "new.csv").write_text("a,b\n1,4\n6,1\n")
    _, printed = command("fit", "layers", "old.csv", "--target", "y", "--predict", "new.csv")
    assert "Extrapolated" not in printed
