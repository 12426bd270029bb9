"""Where an `ode` model's `doses` and `resets` read a table otherwise than NONMEM does."""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints, ModelData, Parameter
from equifinal_equations import normal_form

from ..doses import MOST_DOSES, Dose, repeated
from ..experiments import Experiment
from ..forcing import forcing_knots, read_at
from ..resolved import ResolvedODE
from .items import OBSERVATION, OTHER
from .reading import NO_DOSE, Difference, Reading, unequal
from .records import ADDED_STEADY_STATE

_KEYS = {"ADDL": 'additional = "ADDL", every = "II"', "SS": 'steady = "SS", every = "II"'}
_KEYS |= {"II": 'every = "II"', "RATE": 'rate = "RATE"'}
_KEYS |= {"DUR": 'duration = "DUR"', "TINF": 'duration = "TINF"'}


@attrs.frozen
class ManualMapping:
    nonmem: Reading
    model: ResolvedODE
    data: ModelData

    def differences(self) -> Iterator[Difference]:
        yield from self._records()
        yield from self._courses()
        periods = list(self.model.solved(self.data))
        for period in periods:
            yield from self._period(period)
            if self.nonmem.complete:
                yield from self._order(period)
                yield from self._covariates(period)
        if self.nonmem.complete and self.model.start is None:
            yield from self._starts(periods)

    def doubtful_troughs(self) -> Iterator[Difference]:
        """In any table: a sample that may be a baseline, or the trough of a first, steady dose."""
        doses = self.model.definition.doses
        problem = (
            "this sample comes before a dose at steady state, and after no other, so it would be "
            "taken for a baseline. If it is a trough, give the steady dose one interval earlier, "
            "and this one after it. If it is a baseline, put it in an experiment of its own."
        )
        periods = self.model.solved(self.data) if any(dose.steady for dose in doses) else ()
        for earlier, steady in itertools.pairwise(periods):
            same_axis = earlier.time_axis is steady.time_axis
            if same_axis and not any(len(x.events(earlier)[0]) for x in doses):
                near = earlier.rows[earlier.times > steady.start - steady.interval]
                yield Difference(self.nonmem.marked(near) & self.nonmem.scored, "", problem)

    @property
    def _table(self) -> Experiment:
        return Experiment(self.data, np.arange(len(self.nonmem.use.table)), "", 0)

    @property
    def _from_rows(self) -> list[Dose]:
        return [dose for dose in self.model.definition.doses if not dose.times]

    def _own(self, period: Experiment) -> Ints:
        """Its rows in this table, in the order of their times."""
        return period.rows[period.rows < len(self.nonmem.use.table)]

    def _at(self, rows: Ints, faulty: Bools, column: str, problem: str) -> Iterator[Difference]:
        if faulty.any():
            yield Difference(self.nonmem.marked(rows[faulty]), column, problem)

    def _records(self) -> Iterator[Difference]:
        """Which rows are doses, and where they go."""
        nonmem, amounts = self.nonmem, self.nonmem.amounts
        taken = np.array([dose.rows_dosed(self._table) for dose in self._from_rows], bool)
        taken = taken.reshape(-1, len(nonmem.dosed))
        given = taken.any(axis=0)
        if nonmem.has("EVID"):
            yield Difference(given & ~nonmem.dosed & (nonmem[amounts] != 0), amounts, NO_DOSE)
            lacking = np.isnan(nonmem.use.table.numbers(amounts))
            problem = "EVID says that this row is a dose. Give its amount, or 0 if none was taken."
            yield Difference(nonmem.dosed & lacking & ~given, amounts, problem)
        missing = (nonmem["SS"] == ADDED_STEADY_STATE) | ((nonmem["SS"] > 0) & ~given)
        yield Difference(missing, "SS", '"doses" would not give this steady state.')
        if nonmem.has("CMT"):
            off = np.char.startswith(nonmem.use.table.text("CMT", gaps=True).astype(str), "-")
            off &= np.isin(nonmem.events, [OBSERVATION, OTHER])
            yield Difference(off, "CMT", 'this empties a compartment, which "doses" cannot do.')
        for name in nonmem.routes:
            codes, first = nonmem.codes(name), given.argmax()
            alike = given & (taken == taken[:, [first]]).all(axis=0) & (not nonmem.reads(name))
            problem = (
                f"this dose has another {name} than the first, but the model would give both "
                f"alike. Name each course's, as in `only = {{ {name} = 1 }}` or "
                f"`only = {{ {name} = [1, 2] }}`."
            )
            yield Difference(alike & (codes != codes[first]), name, problem)

    def _courses(self) -> Iterator[Difference]:
        """What each dose's row says of it."""
        nonmem, table, unit = self.nonmem, self._table, self.nonmem.time_unit(self.data)
        rates, repeats = nonmem["RATE"], (nonmem["ADDL"] != 0) | (nonmem["SS"] != 0)
        lasts = nonmem[nonmem.durations].copy()
        np.divide(nonmem[nonmem.amounts], rates, out=lasts, where=rates > 0)
        infused = [dose.rows_dosed(table) for dose in self._from_rows if dose.infused]

        def cells(source: float | str | None) -> Floats:
            column = table.column(source) if isinstance(source, str) else source or 0.0
            return np.nan_to_num(np.full(len(rates), column, float))

        for dose in self._from_rows:
            amounts, more, every, duration, rate = map(cells, (dose.amount, *dose.details))
            ours = np.divide(amounts, rate, out=duration, where=rate > 0) * unit
            # A dose may be split into a bolus and an infusion.
            timed = np.bool_(dose.infused) | ~np.any(infused, axis=0)
            differs = {
                "ADDL": (more != nonmem["ADDL"]) & nonmem.has("ADDL"),
                "SS": (cells(dose.steady) != nonmem["SS"]) & nonmem.has("SS"),
                "II": unequal(every * unit, nonmem["II"]) & repeats & nonmem.has("II"),
                "RATE": timed
                & np.where(rates > 0, unequal(ours, lasts), (rates < 0) & (not dose.infused)),
                nonmem.durations: timed & (rates == 0) & (lasts > 0) & unequal(ours, lasts),
            }
            rows = dose.rows_dosed(table)
            for name, faulty in differs.items():
                problem = (
                    f"{dose.title} would not follow this {name}. Give them `{_KEYS[name]}`, in the "
                    "units of their amounts and times."
                )
                yield Difference(rows & faulty, name, problem)
            scaled = rows & (rates > 0) & dose.infused & (dose.fraction != 1)
            problem = 'NONMEM keeps this rate and shortens the infusion; a "fraction" lowers it.'
            yield Difference(scaled, "RATE", problem)

    def _period(self, period: Experiment) -> Iterator[Difference]:
        """Where it ends, and the times of doses that the study lists in place of the table's."""
        nonmem, rows = self.nonmem, self._own(period)
        times, acts = self.data.times[rows], nonmem.dosed[rows] | nonmem.scored[rows]
        late = (np.cumsum(acts) > acts) | (times > times[:1])
        problem = "EVID says that this row is a reset. Give the model `resets = { EVID = [3, 4] }`."
        yield from self._at(rows, nonmem.reset[rows] & late, "EVID", problem)
        problem = "NONMEM forgets here all that stands above, even at the same time."
        yield from self._at(rows, (nonmem["SS"][rows] > 0) & late & nonmem.complete, "SS", problem)
        dosed = rows[nonmem.dosed[rows]]
        for name in filter(nonmem.has, ("PER", "PERIOD", "OCC")):
            codes, together = nonmem.codes(name)[dosed], np.diff(self.data.times[dosed]) == 0
            problem = (
                f"this dose would be added to that of another {name} at the same time. Keep each "
                "period's rows together, and begin it with a reset."
            )
            yield from self._at(dosed[1:], together & (codes[1:] != codes[:-1]), name, problem)
        if nonmem.amounts not in nonmem.behind(*nonmem.given):
            dosed = dosed[nonmem[nonmem.amounts][dosed] != 0]
            source, theirs = self._due(dosed)
            ours = np.concatenate([x.events(period)[0] for x in self.model.definition.doses])
            missed = unequal(ours[:, None], theirs).all(axis=0)
            missed &= theirs < times.max(initial=-np.inf)
            problem = 'NONMEM gives this dose, or an additional one, at a time that "doses" lacks.'
            yield from self._at(dosed[source], missed, nonmem.amounts, problem)

    def _due(self, rows: Ints) -> tuple[Ints, Floats]:
        """The doses of these records: the position of each one's record, and its time."""
        counts = self.nonmem["ADDL"][rows].clip(0, MOST_DOSES).astype(int) + 1
        every = self.nonmem["II"][rows] / self.nonmem.time_unit(self.data)
        return repeated(self.data.times[rows], every, counts)

    def _order(self, period: Experiment) -> Iterator[Difference]:
        """Here a sample at the time of a bolus is taken before it, wherever it stands."""
        nonmem, reads = self.nonmem, self.model.definition.built.dependence
        rows = self._own(period)
        for dose, lagged_by in zip(self.model.definition.doses, reads.timings, strict=True):
            given = rows if dose.times else rows[dose.rows_dosed(period.part(rows))]
            at_once = (nonmem["RATE"][given] == 0) & (nonmem[nonmem.durations][given] == 0)
            given = given[nonmem.dosed[given] & at_once]
            if isinstance(dose.lag, str):  # It is taken to be above 0, unless a column may void it.
                cells = [np.nan_to_num(self.data.inputs[x][given]) for x in lagged_by]
                given = given[np.any([given < 0, *(x == 0 for x in cells)], axis=0)]
            infused = dose.duration and not nonmem.has(nonmem.durations)
            source, due = self._due(given[:0] if infused else given)
            due += 0 if isinstance(dose.lag, str) else dose.lag
            for output, samples in nonmem.use.outputs.items():
                shown = rows if normal_form(dose.state) in reads.outputs[output] else rows[:0]
                samples = np.intersect1d(samples, shown).astype(int)[:, None]
                after = (self.data.times[samples] == due) & (samples > given[source])
                problem = (
                    "NONMEM takes this sample after the dose that is due at its time, and this "
                    "study before. Move it a little: later for a peak, or earlier for a trough."
                )
                yield from self._at(samples[:, 0], after.any(axis=1), "", problem)

    def _covariates(self, period: Experiment) -> Iterator[Difference]:
        """Here a column is held over gaps, and on to the next row."""
        definition, nonmem, rows = self.model.definition, self.nonmem, self._own(period)
        times, reads = self.data.times[rows], definition.built.dependence
        moved = np.diff(times, prepend=times[:1]) > 0
        for name in sorted(set(definition.forcing) - definition.interpolated):
            held = forcing_knots(period, name, False)
            theirs = np.nan_to_num(self.data.inputs[name][rows])
            flows = name in reads.slopes
            read = moved & flows
            for output, samples in nonmem.use.outputs.items():
                read |= np.isin(rows, samples) & (name in reads.outputs[output])
            of_doses = any(name in x for x in (*reads.shares, *reads.timings))
            read |= nonmem.dosed[rows] & of_doses
            problem = f"NONMEM reads an empty {name} as 0, not as the last given. Fill it in."
            yield from self._at(rows, read & (read_at(held, times) != theirs), name, problem)
            problem = (
                f"NONMEM carries this {name} back to the row before, and this study holds the "
                "earlier value until here."
            )
            before = read_at(held, np.r_[times[:1], times[:-1]])
            yield from self._at(rows, moved & flows & (before != theirs), name, problem)
            dosed = nonmem.dosed[rows] & of_doses
            source, due = self._due(rows[dosed])
            problem = f"NONMEM keeps this {name} for the additional doses, and this study does not."
            changed = read_at(held, due) != theirs[dosed][source]
            yield from self._at(rows[dosed][source], changed, name, problem)

    def _starts(self, periods: list[Experiment]) -> Iterator[Difference]:
        """Here all subjects start at the study's first time. Only moving states show it."""
        firsts = [self._own(x)[:1] for x in periods if not x.restarted and x.times[0] > x.start]
        if len(rows := np.concatenate([np.empty(0, int), *firsts])):
            problem = (
                "NONMEM starts this subject here, and this study at the table's first time. Set "
                '"start" to a column that gives each subject\'s.'
            )
            yield from self._at(rows, ~self._at_rest(rows), "", problem)

    def _at_rest(self, rows: Ints) -> Bools:
        """Whether the states keep their initial values until each row, for some parameters."""
        states, data = tuple(self.model.definition.states), self.data
        undosed = attrs.evolve(self.model.definition, doses=(), changes=(), outputs=states)
        model = attrs.evolve(self.model, definition=undosed, resets={}, own=(), experiments="row")
        model = attrs.evolve(model, parameters=tuple(map(Parameter, undosed.parameters)), inputs=())
        twice = np.tile(rows, 2)
        times = np.r_[np.full(len(rows), data.start), data.times[rows]]
        inputs = {name: np.nan_to_num(data.inputs[name][twice]) for name in undosed.forcing}
        simulate = model.bind(ModelData(times, inputs, {"row": twice}))
        parameters = np.linspace(0.3, 0.7, len(undosed.parameters))
        initial, later = np.split(simulate(parameters[None]).values[0], 2)
        return np.count_nonzero(unequal(initial, later), axis=1) == 0
