"""Functions for a table's `derived` columns: evapotranspiration, and discharge as a depth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, InputError

_SOLAR_CONSTANT = 0.0820  # MJ a square metre and a minute
_LATENT_HEAT = 2.45  # MJ a kilogram, and so for a millimetre on a square metre
COLDEST_AIR, HOTTEST_AIR = -90, 60  # °C

_CUBIC_FOOT = 0.3048**3  # cubic metres
LARGEST_BASIN = 7.5e6  # km², a little more than the Amazon's


def oudin(temperature: Floats, latitude: Floats, *, dates: NDArray[Any], step: Floats) -> Floats:
    """PET in mm a row, from the mean air temperature in °C (Oudin and others, 2005).

    It is the radiation above the atmosphere, as evaporated water, times (T + 5) / 100, and none
    below -5 °C. `latitude` is in degrees, negative in the south.
    """
    _check_celsius(temperature)
    return _evaporable(latitude, dates, step) * np.maximum(temperature + 5, 0) / 100


def hargreaves(
    tmin: Floats, tmax: Floats, latitude: Floats, *, dates: NDArray[Any], step: Floats
) -> Floats:
    """PET in mm a row, from the day's lowest and highest air temperature in °C (Hargreaves and
    Samani, 1985).

    It is the radiation above the atmosphere, as evaporated water, times
    0.0023 (T + 17.8) sqrt(tmax - tmin). `latitude` is in degrees, negative in the south.
    """
    _check_celsius(tmax)
    _check_celsius(tmin)
    for row in np.flatnonzero(tmin > tmax)[:1]:
        raise InputError(
            f"hargreaves takes the lowest temperature first, but on {dates[row].astype('M8[D]')} "
            f"gets {tmin[row]:g} and {tmax[row]:g}. Correct that, or write min(tmin, tmax) first."
        )
    warmth, swing = np.maximum((tmin + tmax) / 2 + 17.8, 0), tmax - tmin
    return _evaporable(latitude, dates, step) * 0.0023 * warmth * np.sqrt(swing)


def extraterrestrial_radiation(latitude: Floats, day_of_year: Floats) -> Floats:
    """MJ a square metre and a day (Allen and others, 1998, equations 21 to 25)."""
    season, north = 2 * np.pi * day_of_year / 365, np.radians(latitude)
    nearness = 1 + 0.033 * np.cos(season)
    declination = 0.409 * np.sin(season - 1.39)
    # Beyond the polar circles, the sun may never rise or never set.
    sunset = np.arccos(np.clip(-np.tan(north) * np.tan(declination), -1, 1))
    height = sunset * np.sin(north) * np.sin(declination)
    height += np.cos(north) * np.cos(declination) * np.sin(sunset)
    return 24 * 60 / np.pi * _SOLAR_CONSTANT * nearness * height


def _evaporable(latitude: Floats, dates: NDArray[Any], step: Floats) -> Floats:
    """The mm that a row's radiation could evaporate. A day's is spread evenly over its hours."""
    if (np.abs(latitude) > 90).any():
        raise InputError("a latitude lies between -90 and 90 degrees.")
    if (step > 31).any():
        raise InputError("PET follows the seasons, so it needs rows of a month or less.")
    # A month may be dated by any of its days.
    firsts = np.where(step >= 28, dates.astype("M8[M]").astype("M8[D]"), dates.astype("M8[D]"))
    day_of_year, total = (firsts - dates.astype("M8[Y]")).astype(float) + 1, np.zeros(len(dates))
    for day in range(int(np.ceil(step.max()))):
        total += extraterrestrial_radiation(latitude, day_of_year + day) * np.clip(step - day, 0, 1)
    return total / _LATENT_HEAT


def _check_celsius(temperature: Floats) -> None:
    for value in temperature[(temperature < COLDEST_AIR) | (temperature > HOTTEST_AIR)][:1]:
        raise InputError(
            f"an air temperature of {value:g} cannot be in °C. Convert it, or if it marks a gap, "
            "list it in `missing`."
        )


def depth_of_a_cubic_metre(km2: Any, days: Any) -> Any:
    """The mm that one cubic metre a second amounts to in so many days."""
    return 86400 * days / (km2 * 1e6) * 1000


def m3s_to_mm(flow: Floats, km2: Floats, *, step: Floats) -> Floats:
    """Cubic metres a second as mm a row, over a catchment of `km2` square kilometres."""
    if not ((km2 > 0) & (km2 < LARGEST_BASIN)).all():
        raise InputError(f"no catchment has {km2.max():g} km². From m², divide by 1e6.")
    return flow * depth_of_a_cubic_metre(km2, step)


def cfs_to_mm(flow: Floats, km2: Floats, *, step: Floats) -> Floats:
    """Cubic feet a second as mm a row, over a catchment of `km2` square kilometres."""
    return m3s_to_mm(flow * _CUBIC_FOOT, km2, step=step)
