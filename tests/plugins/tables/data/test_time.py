"""Instants, intervals, zones and periods. Expected values come from pandas' calendar."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import equifinal
from equifinal import InputError

DAYS = pd.date_range("2019-12-30", "2022-01-02")
HOURS = pd.date_range("2021-10-25", "2021-11-04", freq="h", tz="Europe/Berlin", inclusive="left")


def signal(index):
    return pd.Series(np.random.default_rng(1).gamma(2, 2, len(index)), index)


def study(rows, *observations, measures="mae", data=(), **keys):
    """The model is `a` times the signal, so the right observations give an error of 0 at a = 1."""
    tables = [x if "file" in x else {"file": x} for x in observations]
    usual = {
        "data": {"file": {"date": rows, "x": signal(rows).to_numpy()}, **dict(data)},
        "observations": tables,
        "model": {"use": "equations", "states": {"s": 0}, "equations": "s += x\ny = a * x"},
        "parameters": {"a": "uniform(0.5, 1.5)"},
        "sampler": {"use": "grid", "levels": 41},
        "measures": measures,
    }
    return equifinal.Study(**usual | keys)


def fits_exactly(study):
    result = study.run(progress=False)
    return result.best["a"] == approx(1) and result.runs.mae.min() < 1e-9


def table(series, spelling=None):
    dates = list(series.index.strftime(spelling)) if spelling else series.index
    return {"date": dates, "y": series.to_numpy()}


def over(frequency, statistic, index=DAYS):
    """The whole intervals' statistic, dated by their starts."""
    series = signal(index)
    grouped = series.groupby(series.index.to_period(frequency)).agg(statistic)
    return grouped.to_timestamp().iloc[1:-1]


class TestIntervals:
    @pytest.mark.parametrize("statistic", ["mean", "sum"])
    @pytest.mark.parametrize(
        ("frequency", "spelling", "keys"),
        [
            ("M", "%Y-%m", {}),
            ("M", "%b %Y", {}),
            ("M", "%m|%Y", {"date_format": "%m|%Y"}),
            ("M", "%Y-%m-15", {"interval": "month"}),
            ("W", "%G-W%V", {}),
            ("Q", None, {"interval": "quarter"}),
            ("Y", "%Y", {"date_format": "%Y"}),
            ("Y", "%Y", {}),
        ],
    )
    def test_an_interval_is_compared_with_the_rows_in_it(
        self, frequency, spelling, keys, statistic
    ):
        observed = table(over(frequency, statistic), spelling)
        assert fits_exactly(study(DAYS, {"file": observed, "aggregate": statistic, **keys}))

    @pytest.mark.parametrize("frequency", ["M", "Y-SEP", "W-SAT"])
    def test_periods_of_pandas_are_intervals(self, frequency):
        means = over(frequency, "mean").to_period(frequency).rename("y").to_frame()
        assert fits_exactly(study(DAYS, {"file": means, "aggregate": "mean"}))

    def test_a_year_and_a_month_in_two_columns_are_a_month(self):
        means = over("M", "mean")
        observed = {"year": means.index.year, "month": means.index.month, "y": means.to_numpy()}
        keys = {"file": observed, "aggregate": "mean"}
        assert fits_exactly(study(DAYS, keys))

    @pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d", None])
    def test_a_date_is_a_day_among_hours(self, spelling):
        hours = HOURS.tz_convert("UTC").tz_localize(None)
        observed = table(over("D", "sum", hours), spelling)
        with pytest.raises(InputError, match=r'whole day.*aggregate = "mean" or "sum"'):
            study(hours, observed)
        assert fits_exactly(study(hours, {"file": observed, "aggregate": "sum"}))

    def test_midnights_can_be_instants(self):
        hours = pd.date_range("2021-01-01", periods=100, freq="h")
        midnights = signal(hours)[::24]
        assert fits_exactly(study(hours, table(midnights, "%Y-%m-%d %H:%M")))
        assert fits_exactly(study(hours, {"file": table(midnights), "interval": "instant"}))

    def test_a_month_is_one_of_monthly_rows_whichever_day_dates_them(self):
        months = pd.date_range("2020-01-31", periods=24, freq="ME")
        assert fits_exactly(study(months, table(signal(months), "%Y-%m")))
        years = table(signal(months).resample("YS").sum(), "%Y")
        assert fits_exactly(study(months, {"file": years, "date_format": "%Y", "aggregate": "sum"}))

    @pytest.mark.parametrize(
        "keys", [{"start": "2020-01"}, {"start": "2020-01-01", "interval": "month"}]
    )
    def test_a_start_does_not_turn_months_into_days(self, keys):
        observed = {"file": {"y": over("M", "mean").to_numpy()}, "aggregate": "mean"}
        with pytest.raises(InputError, match="`step` counts days"):
            study(DAYS, observed | keys)

    def test_an_update_asks_for_a_table_that_was_in_memory(self, tmp_path):
        study(DAYS[:50], table(signal(DAYS[:50]))).run(tmp_path, progress=False, report=False)
        with pytest.raises(InputError, match="given in memory"):
            equifinal.revise(tmp_path, data={"date": DAYS, "x": signal(DAYS).to_numpy()})

    def test_first_days_are_not_taken_for_months(self):
        with pytest.raises(InputError, match=r'nothing to do.*interval = "month"'):
            study(DAYS, {"file": table(over("M", "mean")), "aggregate": "mean"})
        assert fits_exactly(study(DAYS, {"file": table(signal(DAYS)), "aggregate": "mean"}))

    @pytest.mark.parametrize("rows", [DAYS[10:], DAYS[2::7]], ids=["late", "weekly"])
    def test_an_interval_that_the_rows_do_not_fill_is_refused(self, rows):
        observed = {"file": table(over("M", "sum"), "%Y-%m"), "aggregate": "sum"}
        with pytest.raises(InputError, match=r"row 1: .*fill the month from 2020-01-01"):
            study(rows, observed)

    def test_bounds_and_coverage_are_those_of_the_means(self, tmp_path):
        means = over("M", "mean")
        observed = {"file": table(means, "%Y-%m"), "aggregate": "mean"}
        made = study(DAYS, observed, measures={"use": "mae", "output": "y"}, likelihood=[])
        made.run(tmp_path, progress=False, report=False)
        result = equifinal.open_result(tmp_path)
        bounds = result.bounds.set_index(["output", "time"])
        assert bounds.q50["y"].to_numpy() == approx(signal(DAYS).to_numpy())
        assert bounds.q50["y_mean_by_month"][means.index].to_numpy() == approx(means.to_numpy())
        assert result.summary["coverage"] == {"y_mean_by_month": 1.0}
        revised = equifinal.revise(tmp_path, {"measures.use": "rmse"}, say=lambda _: None)
        assert revised.runs.mae.to_numpy() == approx(
            abs(revised.runs.a - 1).to_numpy() * np.sqrt((means**2).mean())
        )

    def test_each_experiment_has_its_own_intervals(self):
        days = pd.date_range("2021-01-01", "2021-02-28")
        rows = {
            "date": [*days, *days],
            "pot": ["a"] * 59 + ["b"] * 59,
            "y0": [1.0] * 59 + [5.0] * 59,
        }
        elapsed = pd.Series(np.arange(59.0), days).resample("MS").mean().to_numpy()
        observed = {"date": ["2021-01", "2021-02"] * 2, "pot": list("aabb")}
        observed["y"] = np.r_[1 + elapsed, 5 + elapsed]
        model = {
            "use": "ode",
            "states": {"y": "y0"},
            "equations": "dy/dt = a",
            "experiments": "pot",
        }
        keys = {"file": observed, "aggregate": "mean"}
        assert fits_exactly(study(days, keys, data={"file": rows}, model=model))

    def test_an_ode_does_not_take_a_month_for_its_first_instant_unasked(self):
        rows = {"date": ["2021-01", "2021-02", "2021-03"], "y": [0, 31, 59]}
        model = {"use": "ode", "states": {"y": 0}, "equations": "dy/dt = a"}
        with pytest.raises(InputError, match="whole month"):
            study(DAYS, data={"file": rows}, model=model)
        assert fits_exactly(study(DAYS, data={"file": rows, "interval": "instant"}, model=model))


class TestZones:
    """The clocks go back on 31 October."""

    @pytest.mark.parametrize("zone", ["Europe/Berlin", "UTC", "Asia/Kolkata"])
    @pytest.mark.parametrize("which", [slice(None), slice(0, 140, 24)], ids=["all", "midnights"])
    def test_times_with_zones_meet_at_the_same_instant(self, zone, which):
        assert fits_exactly(study(HOURS, table(signal(HOURS)[which].tz_convert(zone))))

    def test_plain_times_beside_zoned_ones_need_the_zone(self):
        series, berlin = signal(HOURS), {"timezone": "Europe/Berlin"}
        for rows, observed in [
            (HOURS.tz_localize(None), series.tz_convert("UTC")),
            (HOURS.tz_convert("UTC"), series.tz_localize(None)),
        ]:
            assert fits_exactly(study(rows, table(observed), data=berlin))
            with pytest.raises(InputError, match="timezone = "):
                study(rows[:99], table(observed[:99]))

    def test_a_day_has_25_hours_when_the_clocks_go_back(self):
        sums = {"file": table(signal(HOURS).resample("D").sum(), "%Y-%m-%d"), "aggregate": "sum"}
        assert fits_exactly(
            study(HOURS.tz_convert("UTC"), sums, data={"timezone": "Europe/Berlin"})
        )

    @pytest.mark.parametrize(
        ("zone", "first", "interval"),
        [
            ("Europe/Berlin", "2021-03-27", "hour"),
            ("Europe/Berlin", "2021-10-30", "hour"),
            ("America/Sao_Paulo", "2018-11-03", "day"),  # It skips a midnight.
            ("America/Sao_Paulo", "2019-02-15", "day"),
        ],
    )
    def test_intervals_are_whole_where_the_clocks_change(self, zone, first, interval):
        rows = pd.date_range(first, periods=200, freq="30min", tz=zone)
        sums = signal(rows).resample(interval[0].replace("d", "D")).sum()[:-1]
        observed = {"file": table(sums), "aggregate": "sum", "interval": interval}
        assert fits_exactly(study(rows, observed))

    def test_a_period_is_on_the_clock_of_the_data(self):
        day = {"validation": ["2021-10-31", "2021-10-31"]}
        result = study(HOURS, table(signal(HOURS)), data=day).run(progress=False)
        assert list(result.bounds.held_out) == list(HOURS.day == 31)

    @pytest.mark.parametrize("step", ["h", "D"])
    def test_a_model_sees_hours_as_they_pass_and_days_as_the_calendar_counts(self, step):
        rows = pd.date_range("2021-10-25 09:00", periods=200, freq=step, tz="Europe/Berlin")
        made = study(rows, table(signal(rows)), model=lambda t, a: a * t)
        assert np.diff(made.simulate({"a": 1}).y) == approx(1 / 24 if step == "h" else 1)

    def test_a_time_that_the_zone_skips_is_refused(self):
        rows = pd.date_range("2021-03-28", periods=5, freq="h")
        with pytest.raises(InputError, match=r"row 3: .*twice or never"):
            study(rows, table(signal(rows)), data={"timezone": "Europe/Berlin"})
        assert fits_exactly(study(rows, table(signal(rows)), data={"timezone": "+01:00"}))
        with pytest.raises(InputError, match='no time zone is named "Berlin"'):
            study(rows, table(signal(rows)), data={"timezone": "Berlin"})


class TestPredicting:
    def test_a_prediction_bounds_the_means_of_its_own_months(self):
        observed = {"file": table(over("M", "mean"), "%Y-%m"), "aggregate": "mean"}
        measure = {"use": "gaussian", "sigma": 1e-4}
        result = study(DAYS, observed, measures=measure).run(progress=False)
        later = pd.date_range("2030-01-20", "2030-04-30")
        new = {"date": later, "x": signal(later).to_numpy()}
        bounds = equifinal.predict(result, new, progress=False).bounds
        means = bounds.query("output == 'y_mean_by_month'").set_index("time").q50
        assert means[:"2030-01-31"].isna().all()
        assert means["2030-03-09"] == approx(signal(later)["2030-03"].mean(), abs=1e-4)

    def test_an_update_adds_whole_months(self):
        observed = {"file": table(over("M", "mean"), "%Y-%m"), "aggregate": "mean"}
        result = study(DAYS, observed, data={"validation": "2021"}).run(progress=False)
        runs = equifinal.revise(result, update="2021", say=lambda _: None).runs
        expected = abs(runs.a - 1) * over("M", "mean")["2021"].mean()
        assert runs.filter(like="mae@").to_numpy()[:, 0] == approx(expected.to_numpy())

    @pytest.mark.parametrize("zone", [{}, {"timezone": "Europe/Berlin"}])
    def test_a_grid_and_a_new_table_keep_the_studys_start_and_clock(self, zone):
        rows = {"date": HOURS, "y": np.arange(len(HOURS)) / 24}
        measure = {"use": "gaussian", "sigma": 1e-4}
        model = {"use": "ode", "states": {"y": 0}, "equations": "dy/dt = a"}
        made = study(HOURS, data={"file": rows, **zone}, model=model, measures=measure)
        result = made.run(progress=False)
        grid = equifinal.predict(result, times=["2021-10-26", "2021-11-02"], progress=False)
        assert grid.bounds.noise_free_q50.tolist() == approx([1, 8 + 1 / 24])
        tokyo = {"date": HOURS[[24, 48]].tz_convert("Asia/Tokyo")}
        other = equifinal.predict(result, tokyo, progress=False)
        assert other.bounds.noise_free_q50.tolist() == approx([1, 2])
        if not zone:
            with pytest.raises(InputError, match="had a zone"):
                equifinal.predict(result, {"date": HOURS[:9].tz_localize(None)})


class TestPeriods:
    @pytest.mark.parametrize("period", [["2020", "2021"], ["2020-06"], ["2021-02", "2021-03"]])
    def test_a_measures_period_may_not_meet_the_validation_period(self, period):
        measure = {"use": "mae", "period": period}
        with pytest.raises(InputError, match="both hold 2021-02-01 to"):
            study(DAYS, table(signal(DAYS)), measures=measure, data={"validation": "2021-02"})

    def test_no_period_splits_an_observed_interval(self):
        observed = {"file": table(over("M", "mean"), "%Y-%m"), "aggregate": "mean"}
        with pytest.raises(InputError, match=r"row 14.*within the month"):
            study(DAYS, observed, data={"validation": "2021-02-10"})
        with pytest.raises(InputError, match=r"row 14.*within the month"):
            study(DAYS, observed, measures={"use": "mae", "period": ["2020", "2021-02-10"]})


class TestSteps:
    @pytest.mark.parametrize(
        "times",
        [
            pd.date_range("2020-01-01", periods=9, freq="QS"),
            pd.date_range("2019-01-01", periods=9, freq="YS"),
            pd.date_range("2020-01-01", periods=20, freq="28D"),
            np.round(np.arange(9) / 3, 2),
            np.arange(9, dtype=np.float32) * np.float32(0.1),
        ],
    )
    def test_even_steps_are_taken(self, times):
        x = signal(times).to_numpy()
        assert fits_exactly(study(times, data={"file": {"date": times, "x": x, "y": x}}))

    @pytest.mark.parametrize(
        "times",
        [
            pd.date_range("2020-01-01", periods=9, freq="MS").delete(4),
            pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 60, 120, 175, 230], "min"),
            np.array([0, 10, 20, 31, 42.0]),
            np.array([0, 0.1, 0.2, 0.4, 0.5]),
        ],
    )
    def test_other_steps_are_refused(self, times):
        with pytest.raises(InputError, match="unlike the other steps"):
            study(times, table(signal(times)))

    @pytest.mark.parametrize(
        ("rows", "same", "other"),
        [
            (DAYS[:9], DAYS[50:55], HOURS[:9]),
            (DAYS[:9], DAYS[50:51], pd.date_range("2021", periods=9, freq="MS")),
            (np.round(np.arange(9) / 3, 2), 5 + np.arange(20) / 3, np.arange(9) / 2),
        ],
    )
    def test_a_prediction_keeps_the_step(self, rows, same, other):
        result = study(rows, table(signal(rows)), likelihood=[]).run(progress=False)
        bounds = equifinal.predict(result, {"date": same, "x": np.ones(len(same))}).bounds
        assert list(bounds.q50) == approx([1] * len(same))
        with pytest.raises(InputError, match="hold for that step"):
            equifinal.predict(result, {"date": other, "x": np.ones(len(other))})

    def test_a_function_gets_uneven_dates_only_if_the_study_says_so(self):
        rows = DAYS[[0, 1, 3, 4, 8, 9, 15]]
        keys = {"model": lambda x, a: a * x}
        with pytest.raises(InputError, match="uneven = true"):
            study(rows, table(signal(rows)), **keys)
        assert fits_exactly(study(rows, table(signal(rows)), data={"uneven": True}, **keys))


class TestReturnedIndex:
    ROWS = DAYS[:20]

    def simulated(self, reshape, rows=ROWS):
        made = study(rows, table(signal(rows)), model=lambda a: reshape(a * signal(rows)))
        return made.simulate({"a": 1}).y.to_numpy()

    @pytest.mark.parametrize(
        "reshape",
        [
            lambda y: y[::-1],
            lambda y: y.sort_values().to_frame("y"),
            lambda y: {"y": y.sample(frac=1, random_state=0)},
            lambda y: y[::-1].rename("y").rename_axis("date").reset_index(),
            lambda y: y.reindex(pd.date_range("2019-12-01", "2020-02-01"), fill_value=0),
            lambda y: y[::-1].to_period("D"),
            lambda y: y.set_axis(np.arange(20.0))[::-1],
            lambda y: y.reset_index(drop=True),
            lambda y: y[::-1].to_xarray(),
            lambda y: y[::-1].rename_axis("time").to_xarray(),
            lambda y: y[::-1].rename_axis("time").to_frame("y").to_xarray(),
            lambda y: {"date": y.index[::-1], "y": y.to_numpy()[::-1]},
            lambda y: {"time": 0.3, "y": y.to_numpy()},
            lambda y: y[::-1].rename("y").rename_axis("Datum").reset_index(),
            lambda y: y[::-1].rename("y").rename_axis("date").reset_index().sort_values("date"),
            lambda y: y.set_axis(y.index.strftime("%Y-%m-%d"))[::-1],
        ],
    )
    def test_values_go_to_the_rows_of_their_times(self, reshape):
        assert self.simulated(reshape) == approx(signal(self.ROWS).to_numpy())

    def test_a_batch_is_matched_by_its_columns(self):
        y = signal(self.ROWS)[::-1]
        model = {"use": lambda a: {"y": pd.DataFrame(np.outer(a, y), columns=y.index)}}
        assert fits_exactly(study(self.ROWS, table(y), model=model | {"batch": True}))

    def test_an_index_in_another_zone_is_matched_by_the_instant(self):
        got = self.simulated(lambda y: y.tz_convert("Asia/Tokyo")[::-1], HOURS)
        assert got == approx(signal(HOURS).to_numpy())

    @pytest.mark.parametrize(
        ("reshape", "said"),
        [
            (lambda y: y[::-1].reset_index(drop=True)[::-1], "old row numbers"),
            (lambda y: y.shift(1, "D"), "lacks the time 2019-12-30"),
            (lambda y: pd.concat([y[:10], y[:10]]), "repeats a time"),
            (lambda y: y.set_axis(list("abcdefghijklmnopqrst")), "holds no dates"),
            (lambda y: y.resample("h").ffill(), "whole day.*2019-12-30T01:00"),
            (lambda y: y.resample("12h").ffill().tz_localize("UTC"), "time zone"),
        ],
    )
    def test_an_index_that_does_not_fit_is_refused(self, reshape, said):
        with pytest.raises(InputError, match=said):
            self.simulated(reshape)
