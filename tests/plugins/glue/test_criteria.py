import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from equifinal import InputError, merit
from equifinal_glue import BestCount, BestFraction, Threshold

NAN, INF = np.nan, np.inf


def margins(criterion, scores, direction="higher"):
    return criterion.margin(np.array(scores, dtype=float).reshape(-1, 1), [direction])


def kept(criterion, scores, direction="higher"):
    return np.flatnonzero(margins(criterion, scores, direction) >= 0).tolist()


def test_a_threshold_includes_its_ends_and_no_more():
    scores = [np.nextafter(0.5, 0), 0.5, 0.9, np.nextafter(0.9, 1), NAN, INF, -INF]
    assert kept(Threshold(min=0.5, max=0.9), scores) == [1, 2]
    assert kept(Threshold(min=0.5), scores) == [1, 2, 3, 5]
    assert kept(Threshold(max=0.9), scores, "lower") == [0, 1, 2, 6]


def test_the_margin_is_the_distance_to_the_nearer_end():
    within_ten = Threshold("bias", min=-10, max=10)
    assert_allclose(margins(within_ten, [-25, -9, 0, 12], 0.0), [-15, 1, 10, -2])
    assert within_ten.measures == ("bias",) and Threshold(min=0).measures == ()


@pytest.mark.parametrize(
    ("criterion", "direction", "message"),
    [
        (Threshold("rmse", min=2), "lower", '"rmse" is better when lower.*Did you mean max = 2'),
        (Threshold(max=0.5), "higher", "Did you mean min = 0.5"),
        (Threshold("bias", max=10), 0.0, "min = -10 and max = 10"),
        (Threshold(min=0.9), 1.0, "min = 0.9 and max = 1.1"),
    ],
)
def test_a_threshold_that_keeps_the_worst_runs_is_refused_before_any_run(
    criterion, direction, message
):
    with pytest.raises(InputError, match=message):
        margins(criterion, [], direction)


def test_an_infinite_end_says_that_the_worse_side_is_meant():
    criterion = Threshold(min=2, max=INF)
    assert kept(criterion, [1, 3, INF, NAN], "lower") == [1, 2]
    assert not criterion.monotone


@pytest.mark.parametrize("ends", [{}, {"min": 2, "max": 1}, {"min": INF}, {"min": -INF}])
def test_a_threshold_needs_a_range(ends):
    with pytest.raises(InputError, match='"min"'):
        Threshold(**ends)


@pytest.mark.parametrize(
    ("direction", "best"), [("higher", [1, 3]), ("lower", [0, 2]), (0.0, [1, 2])]
)
def test_the_best_are_judged_in_the_direction_of_the_measure(direction, best):
    assert kept(BestCount(count=2), [-9, 2, -1, 5, NAN], direction) == best


def test_a_fraction_is_not_spoilt_by_rounding():
    for runs in 100, 300, 10_000:
        for percent in range(1, 101):
            chosen = kept(BestFraction(fraction=percent / 100), np.arange(runs))
            assert len(chosen) == percent * runs // 100


def test_a_fraction_is_rounded_up():
    assert kept(BestFraction(fraction=0.01), [1, 3, 2]) == [1]


def test_failed_runs_count_in_the_denominator_and_are_never_kept():
    scores = [1, 2, 3, *[NAN] * 7]
    assert kept(BestFraction(fraction=0.2), scores) == [1, 2]
    assert kept(BestFraction(fraction=0.9), scores) == [0, 1, 2]


@pytest.mark.parametrize("tie", [2, -INF])
def test_ties_stay_together(tie):
    assert kept(BestCount(count=2), [tie, 9, tie, tie]) == [0, 1, 2, 3]


CRITERIA = [Threshold(min=0), BestFraction(fraction=0.3), BestCount(count=3)]
tables = st.lists(st.floats() | st.sampled_from([0.0, 1.0, NAN]), max_size=12).map(np.array)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("scores", [[], [NAN, NAN]])
def test_empty_and_all_failed_tables_keep_nothing(criterion, scores):
    assert margins(criterion, scores).shape == (len(scores),)
    assert kept(criterion, scores) == []


@pytest.mark.parametrize("criterion", CRITERIA)
@given(tables)
def test_order_plays_no_part_and_no_better_run_is_rejected(criterion, scores):
    margin = margins(criterion, scores)
    assert_array_equal(margins(criterion, scores[::-1]), margin[::-1])
    worst_kept = merit(scores, "higher")[margin >= 0].min(initial=INF)
    assert criterion.monotone and np.all(margin[scores > worst_kept] >= 0)
