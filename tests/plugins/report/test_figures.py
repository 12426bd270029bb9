import io
import itertools
import re
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.image import imread
from matplotlib.text import Text
from scipy import stats

import equifinal
import equifinal_report
from equifinal_report.fonts import text_width, wrapped
from equifinal_report.style import ACCENT, BLUE, GREY, INK


def dots(axes, *colours):
    """As `(dots, 2)`."""
    own = [x for x in axes.patches if not x.get_fill() and to_hex(x.get_edgecolor()) in colours]
    return np.concatenate([np.empty((0, 2)), *(x.get_path().vertices[::2] for x in own)])


def assert_legible(figure):
    """No text leaves the figure or touches another."""
    drawn = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda x, _: drawn.update({x: x.get_window_extent()}))
        figure.draw_without_rendering()
    boxes = [(x.get_text(), box) for x, box in drawn.items() if x.get_text() and x.get_visible()]
    assert len(boxes) > 5
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
    for (text, box), (other, its) in itertools.combinations(boxes, 2):
        assert not box.overlaps(its), (text, other)


def test_bounds_mark_the_observations_that_they_miss(glue):
    figure, table = equifinal_report.bounds(glue), glue.bounds
    [axes] = figure.axes
    missed = (table.observed < table.q05) | (table.observed > table.q95)
    assert missed.any()
    assert list(dots(axes, ACCENT)[:, 1]) == list(table.observed[missed])
    assert list(dots(axes, INK)[:, 1]) == list(table.observed[~missed])
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == {*table.q05, *table.q95}
    note = figure.legends[0].get_title().get_text()
    assert note == f"The bounds hold {1 - missed.mean():.0%} of 20 observations."


def test_a_long_record_gets_a_log_scale_and_a_stretch_in_full(study):
    days, rng = np.arange(14_610), np.random.default_rng(2)
    x = np.exp(2.5 * np.sin(days / 58) ** 3 + np.sin(days / 900))
    y = np.where(days % 50, 2 * x * rng.lognormal(0, 0.1, len(days)), np.nan)
    result = study(
        table={"date": np.datetime64("1980-01-01") + days, "x": x, "y": y},
        parameters={"slope": "uniform(1.5, 2.5)", "intercept": 0},
        sampler={"use": "monte-carlo", "runs": 60},
    ).run()
    whole, _, stretch = equifinal_report.bounds(result).axes
    assert (whole.get_yscale(), stretch.get_yscale()) == ("log", "linear")
    day, value = dots(stretch, INK, ACCENT).T
    assert len(day) > 200
    np.testing.assert_array_equal(value, y[(day - 3652).astype(int)])
    assert equifinal_report.bounds(result, log=False).axes[0].get_yscale() == "linear"


def test_each_experiment_has_a_panel_of_its_own(glue):
    labels = {"site": np.array(["north", "south"] * 10, dtype=object)}
    result = attrs.evolve(glue, data=attrs.evolve(glue.data, labels=labels))
    north, south = equifinal_report.bounds(result).axes
    assert (north.get_title("left"), south.get_title("left")) == ("site north", "site south")
    assert set(dots(south, INK, ACCENT)[:, 1]) == set(glue.bounds.observed[1::2])


@pytest.mark.parametrize("limit", [6, "floor"])
def test_censored_observations_are_triangles_at_their_limits(study, limit):
    x = np.arange(10.0)
    table = {"x": x, "y": np.where(x < 3, 0, 2 * x + 1), "floor": np.full(10, 6.0)}
    measure = {"use": "gaussian", "sigma": 1, "censored_below": limit, "censored_above": 18}
    figure = equifinal_report.bounds(study(table, measures=measure, criteria=None).run())
    [axes] = figure.axes
    triangles = {
        x.get_marker(): x.get_xydata().tolist() for x in axes.lines[1:] if len(x.get_xdata())
    }
    assert triangles == {"v": [[0, 6], [1, 6], [2, 6]], "^": [[9, 18]]}
    assert list(dots(axes, INK)[:, 1]) == [7, 9, 11, 13, 15, 17]
    assert "censored" in [text.get_text() for text in figure.legends[0].texts]


def test_long_names_and_numbers_are_shown_whole_and_legibly(study):
    names = [f"saturated_conductivity_of_layer_{x}_in_metres_a_day" for x in (11, 12)]
    names += [f"saturatedConductivityOf{x}LayerInMetresADay" for x in ("Upper", "Lower")]
    result = study(
        model={"use": "equations", "equations": "y = {} * x + {} + {} + {}".format(*names)},
        parameters={**dict.fromkeys(names, "uniform(0, 3)"), names[1]: "uniform(1.00001, 1.00002)"},
        criteria=None,
    ).run()
    figure, corner = equifinal_report.distributions(result), equifinal_report.pairs(result)
    assert_legible(figure)
    assert_legible(corner)
    assert [axes.get_title("left").replace("\n", "") for axes in figure.axes] == names
    assert {axes.get_xlabel().replace("\n", "") for axes in corner.axes} == set(names[:-1])


@given(st.text("aW_ 1", max_size=40), st.floats(0.4, 2))
def test_a_wrapped_name_fits_and_loses_nothing(name, inches):
    assert text_width(wrapped(name, inches)) <= inches
    assert wrapped(name, inches).replace("\n", "") == name


def test_names_too_long_for_any_figure_are_cut_but_never_read_the_same():
    one, other = (wrapped("a" * 500 + middle + "a" * 500, 2) for middle in "12")
    assert one != other
    assert len(one) < 100


def test_ticks_follow_a_change_of_view(glue):
    [axes] = equifinal_report.bounds(glue).axes
    axes.set_xlim(4, 4.5)
    assert {4, 4.2, 4.4} <= set(axes.get_xticks().round(9))


def test_a_thinned_dotty_plot_keeps_its_best_edge(study):
    result = study(sampler={"use": "monte-carlo", "runs": 20_000}).run()
    [axes], runs = equifinal_report.dotty(result, ["slope"]).axes, result.runs
    shown = dots(axes, BLUE, GREY)
    assert len(shown) < 2500
    assert dots(axes, BLUE)[:, 1].min() >= 0.9 > dots(axes, GREY)[:, 1].max()
    for low in np.arange(1.4, 2.6, 0.2):
        best = runs.nse[runs.slope.between(low, low + 0.2)].max()
        assert best == pytest.approx(shown[abs(shown[:, 0] - low - 0.1) <= 0.1, 1].max(), abs=2e-3)


def test_a_distribution_is_weighted_and_on_the_scale_of_its_prior(study):
    result = study(
        table={"x": [0.0, 1.0], "y": [0.0, 2.0]},
        parameters={"slope": "normal(0, 1)", "intercept": 0},
        sampler={"use": "sobol", "runs": 4096},
        measures={"use": "gaussian", "sigma": 1},
        criteria=None,
    ).run()
    [axes] = equifinal_report.distributions(result).axes
    x, height = axes.lines[0].get_xydata()[1:-1].T
    step = x[1] - x[0]
    np.testing.assert_allclose(height, stats.norm.pdf(x) * step, atol=2e-3)
    outline = axes.collections[0].get_paths()[0]
    posterior = stats.norm.pdf(x, 1, 0.5**0.5) * step
    assert outline.contains_points(np.c_[x, 0.85 * posterior])[posterior > 0.02].all()
    assert not outline.contains_points(np.c_[x, 1.15 * posterior])[posterior > 0.02].any()


def test_pairs_state_the_rank_correlation(chains):
    [axes], runs = equifinal_report.pairs(chains).axes, chains.runs
    expected = stats.spearmanr(runs.slope, runs.intercept).statistic
    assert axes.get_title("right") == f"\N{MINUS SIGN}{-expected:.2f}"


def test_a_trace_shows_each_chains_own_draws(chains):
    [axes] = equifinal_report.trace(chains, ["slope"]).axes
    by_chain = chains.runs.slope.to_numpy().reshape(chains.ensemble.chains, -1)
    for drawn, draws in zip(axes.lines, by_chain, strict=True):
        assert set(drawn.get_ydata()) <= set(draws)


def test_a_figure_saves_as_a_picture_with_its_dots(glue):
    file = io.BytesIO()
    equifinal_report.dotty(glue).savefig(file, format="png")
    file.seek(0)
    pixels = np.round(255 * imread(file)[60:, :, :3]) @ [65536, 256, 1]
    assert np.sum(pixels == int(BLUE[1:], 16)) > 500


@pytest.mark.slow
def test_a_figure_shows_in_a_notebook_without_pyplot(glue, tmp_path):
    equifinal.save_result(glue, tmp_path)
    code = (
        "import sys, equifinal, equifinal_report\n"
        "figure = equifinal_report.bounds(equifinal.open_result(sys.argv[1]))\n"
        "print(figure._repr_html_()[:4], 'matplotlib.pyplot' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert printed.split() == ["<svg", "False"]


def test_every_figure_of_the_manual_is_found_whichever_plugin_has_it():
    manual = (Path(__file__).parents[3] / "docs/report.md").read_text("utf-8")
    names = re.findall(r"^\| `(\w+)`", manual.split("## The figures")[1].split("###")[0], re.M)
    assert len(names) > 20
    assert [getattr(equifinal_report, name).__name__ for name in names] == names
    assert not hasattr(equifinal_report, "nosuch")


@pytest.mark.parametrize(
    ("figure", "options", "message"),
    [
        ("bounds", {"output": "z"}, 'no output named "z"'),
        ("dotty", {"parameters": ["slop"]}, 'Did you mean "slope"'),
        ("dotty", {"score": "kge"}, 'no score named "kge"'),
        ("pairs", {"parameters": ["slope"]}, "two sampled parameters"),
        ("trace", {}, "no chains"),
        ("structures", {}, "only one structure"),
        ("limits", {}, 'no "limits" analysis'),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(glue, figure, options, message):
    with pytest.raises(equifinal.InputError, match=message):
        getattr(equifinal_report, figure)(glue, **options)
