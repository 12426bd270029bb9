"""The regressor's options, checked. `LayeredRegressor` says what each one means."""

import re
from collections.abc import Mapping, Sequence

import attrs

from equifinal import Expression, InputError, did_you_mean, located, option
from equifinal_fit import input_position
from equifinal_tables import parse_unit

from .algebra.parsing import MOST_NODES, parse_form
from .search.rules import OPERATORS, GivenForm, Rules

_ARITHMETIC = ("+", "-", "*", "/")
_LONGEST = 100
_POWER = ("**", "^", "pow")


@attrs.frozen(kw_only=True)
class Options:
    forms: Mapping[str | int, str] | str | None = option()
    order: Sequence[str | int] | None = option()
    operators: Sequence[str] | None = option()
    units: Mapping[str, str] | None = option()
    drop_outliers: bool = option()
    max_nodes: int | None = option(at_least=1, at_most=MOST_NODES)
    max_evaluations: int = option(at_least=1)
    max_seconds: float | None = option(above=0)

    def rules(self, names: Sequence[str], levels: Mapping[int, Sequence[str]]) -> Rules:
        with located("order"):
            order = [input_position(each, names) for each in self.order or ()]
            if len(set(order)) < len(order):
                raise InputError("an input is listed twice. Each makes one layer.")
        if isinstance(self.forms, str):
            words = re.findall(r"\w+", self.forms)
            name = next((name for name in names if name in words), names[0])
            raise InputError(
                "say which input the form is for. On the command line, write "
                f"""--forms '{{"{name}"="{self.forms}"}}', and in Python, """
                f"""forms={{"{name}": "{self.forms}"}}.""",
                "forms",
            )
        forms = {}
        for key, text in (self.forms or {}).items():
            with located(f'forms, "{key}"'):
                index = input_position(key, names)
                forms[index] = GivenForm.of(parse_form(text, names[index], names))
        order = [*(index for index in forms if index not in order), *order]
        category = next(iter(levels), None)
        if category in order:
            raise InputError(f'"{names[category]}" is a category, so it has no form and no layer.')
        readable = _LONGEST if forms else min(max(25, 5 + 10 * len(names)), _LONGEST)
        limits = (self.max_nodes or _LONGEST, self.max_nodes or readable)
        return Rules(
            self._operators(),
            forms,
            tuple(order),
            *limits,
            category,
            sum(map(len, levels.values())),
        )

    def units_of(self, columns: Sequence[str], category: int | None) -> list[str]:
        """Of each of the inputs and outputs, or none."""
        if self.units is None:
            return []
        for name, text in self.units.items():
            with located(f'units, "{name}"'):
                if name not in columns:
                    raise InputError(f"there is no such column. {did_you_mean(name, columns)}")
                parse_unit(text)
        units = ["1" if k == category else self.units.get(x, "") for k, x in enumerate(columns)]
        if "" in units:
            problem = (
                f'"{columns[units.index("")]}" has no unit. Give one, or "1" for a pure number.'
            )
            raise InputError(problem, "units")
        return units

    def _operators(self) -> frozenset[str]:
        if self.operators is None:
            return frozenset(OPERATORS)
        names = [Expression.function(each) or each for each in self.operators]
        chosen = {"power" if each in _POWER else each for each in names}
        known = (*_ARITHMETIC[:3], *OPERATORS)
        for each in sorted(chosen.difference(known)):
            advice = did_you_mean(each, known)
            raise InputError(f'no operator is named "{each}". {advice}', "operators")
        if chosen.isdisjoint(_ARITHMETIC):
            chosen.add("/")
        return frozenset(chosen.intersection(OPERATORS))
