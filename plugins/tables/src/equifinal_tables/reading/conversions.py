"""Converting between units that are written as the CF conventions write them."""

import functools
import re
from typing import Any

import pint
from pint.util import ParserHelper

from equifinal import Floats, InputError

#: Where CF's units, which are those of UDUNITS, are not Pint's.
_DEFINITIONS = """\
year = 365.242198781 * day = yr
are = 100 * meter ** 2 = a
@alias degree_Celsius = deg_C = degree_C = degrees_C = degreesC = degs_C = degsC = degrees_Celsius
@alias degree_Celsius = Celsius = degree_celsius = degrees_celsius = degc
@alias degree_Fahrenheit = deg_F = degree_F = degrees_F = degreesF = Fahrenheit = degf
@alias degree_Fahrenheit = degrees_Fahrenheit
@alias kelvin = deg_K = degree_K = degrees_K = degreesK = degrees_Kelvin = Kelvin = degk
@alias kelvin = degrees_kelvin
@alias degree = degrees_north = degree_north = degrees_east = degree_east
@alias day = Day = DAY
@alias hour = Hour
@alias meter = Meter
@alias pascal = Pascal
ppb = 1e-9 = ppbv
@alias ppm = ppmv"""
_FACTOR = re.compile(
    r"(?P<base>(?P<number>\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)|(?:°?[^\W\d¹²³]+|[%°)]))"
    r"(?:(?:\^|\*\*|(?<!\d)|(?=-))(?P<power>[-+]?\d{1,2})(?!\d|\.\d))?"
    r"|(?P<sign>[ (/*]|[.·](?!\d))"
)
_SUPERSCRIPTS = str.maketrans({"⁻": "-", "¹": "1", "²": "2", "³": "3", "℃": "°C", "℉": "°F"})


def converted(values: Floats, old: str, new: str) -> Floats:
    """A mass and a volume, or a mass on an area and a depth, convert as water does."""
    (old_scale, source), (new_scale, target) = parse_unit(old), parse_unit(new)
    given = _registry().Quantity(values * old_scale, source)
    for power in 0, -1, 1:
        try:
            meant = given * _registry().Quantity(1000.0, "kg / m ** 3") ** power if power else given
            return meant.m_as(target) / new_scale
        except (pint.PintError, ArithmeticError):
            continue
    raise InputError(
        f'"{old}" cannot be converted to "{new}". An amount is no rate, and "C" and "F" are '
        'coulomb and farad, not "degC" and "degF". Use a derived column for any other change.'
    )


@functools.cache
def _registry() -> Any:
    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    registry.load_definitions(_DEFINITIONS.splitlines())
    return registry


def parse_unit(name: str) -> tuple[float, Any]:
    """Its number, as the 0.1 of "0.1 mm", and the rest as a unit of Pint."""
    text = name.strip().translate(_SUPERSCRIPTS).replace(" per ", "/")
    text = re.sub(r"(?:\bdeg(?:rees?)?|°) +(?=[CFKck])", "degrees_", text)  # It is no angle.
    try:
        if not text or _FACTOR.sub("", text):
            raise ValueError(text)
        parsed: Any = ParserHelper.from_string(_FACTOR.sub(_for_pint, text))
        if not 0 < parsed.scale < float("inf"):
            raise ValueError(text)
        product = " * ".join(f"{unit} ** {power}" for unit, power in parsed.items())
        return parsed.scale, _registry().parse_units(product)
    except Exception:
        raise InputError(
            f'"{name}" is no known unit, as "mm/day", "m3 s-1" and "degC" are. '
            "Correct it, or convert in a derived column."
        ) from None


def _for_pint(found: re.Match[str]) -> str:
    if sign := found["sign"]:
        return "*" if sign in ".·" else sign
    # The powers of a float overflow, where those of an integer would take for ever.
    base = repr(float(found["base"])) if found["number"] else found["base"].replace("%", " percent")
    return f"{base}**{int(found['power'])}" if found["power"] else base
