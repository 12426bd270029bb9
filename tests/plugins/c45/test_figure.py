import io
import itertools

import numpy as np
import pandas as pd
import pytest

from equifinal_c45 import C45Classifier


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def assert_legible(figure):
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts if text.get_text()]
    boxes += [axes.get_tightbbox() for axes in figure.axes[1:]]
    for box in boxes:
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_a_small_tree_is_shown_whole_with_its_confusion_table(ponds):
    X, y = ponds
    figure = C45Classifier().fit(X, y).plot(X, y.mask(y.index == 0, "dry"))
    assert {"soil = loam", "depth <= 3", "wet (6)", "dry (4)"} <= set(texts(figure))
    cells = {text.get_position(): text.get_text() for text in figure.axes[1].texts}
    assert cells == {(0, 0): "10", (1, 0): "1", (1, 1): "9"}
    assert_legible(figure)


def test_a_large_tree_is_folded(mixed_table):
    X, y = mixed_table(0, rows=5000)
    model = C45Classifier().fit(X, y)
    figure = model.plot(X, y)
    assert f"{model.n_leaves_:,} leaves, folded into" in texts(figure)[0]
    assert_legible(figure)


def test_a_test_with_very_many_levels_shows_the_heaviest():
    sites = np.repeat(np.arange(200), 5 + 20 * (np.arange(200) == 150))
    figure = C45Classifier(nominal=[0]).fit(sites[:, None], sites % 30).plot()
    assert {"x0 = 150", "x0 = any of 185 others"} <= set(texts(figure))
    assert_legible(figure)


@pytest.mark.parametrize("name", [r"$\nothing{$", "_hidden", "a very long name, " * 9])
def test_names_stay_text(name):
    X = pd.DataFrame({name: [name] * 5 + ["b"] * 5})
    figure = C45Classifier().fit(X, X[name]).plot(X, X[name])
    figure.savefig(io.BytesIO(), format="svg")
    assert any(text.startswith(name[:12]) for text in texts(figure))
    assert_legible(figure)
