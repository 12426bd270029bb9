"""Any executable as a model: one fresh folder and one process a run."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

import attrs
import numpy as np

import equifinal
from equifinal import Floats, InputError, Model, ModelData, StudyNames, did_you_mean, option
from equifinal_tables import TableLayout, read_table

from . import process
from .output import plain_table, series_in
from .templates import DoesNotFit, Placeholder, Template, placeholders_in

SEED = "seed"
# Windows knows a program by these, and a command may leave them out.
_SUFFIXES = (".com", ".exe", ".bat", ".cmd") if sys.platform == "win32" else ()


@attrs.frozen
class External(TableLayout):
    """A program that is run once for each parameter set, in a fresh folder of its own.

    Parameters reach it through placeholders, `{{name}}` or `{{name:10.4f}}`, in template files or
    in the command. `{{seed}}` is a seed for a program that draws random numbers. A crash, a
    time-out or an output that is too short fails that run, and the end of what it printed is kept.
    """

    command: tuple[str, ...] = option(
        help='The program and its arguments: ["./model", "in.txt"].', runs_code=True
    )
    templates: Mapping[str, Path] = option({}, "A file's name in the run's folder = its template.")
    copy: tuple[Path, ...] = option((), "Files and folders to copy into the run's folder.")
    output: str | None = option(None, "The table that it writes. By default, what it prints.")
    outputs: Mapping[str, str] = option({}, "Output = its column in that table, if they differ.")
    widths: tuple[int, ...] = option(
        (), "The characters in each of that table's columns, if its numbers can touch.", at_least=1
    )
    time: str | tuple[str, ...] | None = option(
        None,
        'That table\'s time column: by default "date", "time", "t" or the name of the study\'s. '
        "[] matches by row.",
    )
    inputs: tuple[str, ...] = option((), "Columns of the study's data to write for it, as CSV.")
    input_file: str = option("inputs.csv", "The name of that file.")
    timeout: float | None = option(
        None, "Seconds after which a run fails.", above=0, below=1e9, decides_values=False
    )
    folder: Path = option(Path(), "Where the program and the files in its command are found.")

    def __attrs_post_init__(self) -> None:
        if not self.command or not self.command[0].strip():
            raise InputError('"command" must name a program.')
        names = {
            "inputs": self.inputs,
            "input_file": [self.input_file],
            "templates": self.templates,
            "outputs": [*self.outputs, *self.outputs.values()],
        }
        for key in names:
            if not all(map(str.strip, names[key])):
                raise InputError(f'"{key}" has an empty name. Fill it in, or leave the key out.')
        for name in (*self.templates, self.input_file, self.output or "."):
            if not _is_inside(name):
                raise InputError(
                    f'"{name}" must lie inside the run\'s folder, or runs would clash.'
                )

    @classmethod
    def examples(cls) -> list[equifinal.Example]:
        script = "print('y', {{a}}, 2 * {{a}}, 3 * {{a}}, sep='\\n')"
        model = cls(command=("python", "-S", "-c", script))
        data = {"t": [1.0, 2.0, 3.0]}
        return [
            equifinal.Example(model, parameters={"a": "uniform(0, 1)"}, data=data, outputs=("y",))
        ]

    def resolve(self, names: StudyNames) -> Model:
        templates = {name: Template.read(file) for name, file in self.templates.items()}
        arguments = [Template.parse(os.fsencode(x), "the command") for x in self.command[1:]]
        used = placeholders_in([*templates.values(), *arguments])
        columns = {name: name for name in names.observed} | dict(self.outputs)
        errors, placeholders = equifinal.Gathering(), dict.fromkeys(each.name for each in used)
        for problem, place in self._problems(used, columns, names):
            with errors.check():
                raise InputError(problem, place)
        with errors.check():
            executable = self._executable()
        with errors.check():
            copies = self._copies()
        errors.settle()
        return Program(
            executable=executable,
            arguments=arguments,
            templates=templates,
            copies=copies,
            names=[name for name in placeholders if name in names.parameters],
            stochastic=SEED in placeholders and SEED not in names.parameters,
            whole=names.whole,
            columns=columns,
            time=names.time,
            settings=self,
        )

    def _problems(
        self, used: list[Placeholder], columns: Mapping[str, str], names: StudyNames
    ) -> Iterator[tuple[str, str]]:
        """Each with its place, if that is not the model's section."""
        for each in used:
            if each.name not in (*names.parameters, SEED):
                advice = did_you_mean(each.name, names.parameters)
                yield f'"{each.name}" is not a parameter. {advice}', each.place
        for name in self.inputs:
            if not names.has_column(name):
                yield f'the data has no input "{name}". {did_you_mean(name, names.columns)}', ""
        if not columns:
            yield 'name an output, as in `observed = { flow = "Q" }` under [data].', ""
        if not used:
            yield "no template or argument has a placeholder. They read {{name}}.", ""

    def _executable(self) -> Path:
        """A program beside the study comes first. "python" is the one that runs the study."""
        name = self.command[0]
        for beside in (self.folder / f"{name}{suffix}" for suffix in (*_SUFFIXES, "")):
            if not beside.is_file():
                continue
            if beside.suffix.lower() in _SUFFIXES if _SUFFIXES else os.access(beside, os.X_OK):
                return beside.absolute()
            remedy = "Build it for Windows" if _SUFFIXES else "Run `chmod +x` on it"
            remedy += ", or put its interpreter first in the command."
            raise InputError(f'"{name}" is not executable. {remedy}')
        if found := sys.executable if name == "python" else shutil.which(name):
            return Path(found).absolute()
        advice = ' There is no shell: write ["./model", "in.txt"].' * (" " in name)
        raise InputError(f'no program "{name}" is in {self.folder.absolute()} or on PATH.{advice}')

    def _copies(self) -> dict[str, Path]:
        """Those asked for, and the files that the command names. A stale output is not one."""
        for path in self.copy:
            if not path.exists():
                raise InputError(f'there is no "{path}" to copy.')
        written = (*self.templates, self.output, *[self.input_file] * bool(self.inputs))
        named = {
            argument: self.folder / argument
            for argument in self.command[1:]
            if _is_inside(argument)
            if os.path.isfile(self.folder / argument)  # noqa: PTH113 - it bears any text
        }
        copies = named | {path.resolve().name: path for path in self.copy}
        kept = {PurePath(name) for name in written if name}
        return {name: x.absolute() for name, x in copies.items() if PurePath(name) not in kept}


@attrs.frozen(kw_only=True)
class Program(Model):
    """An `External` whose files and names are settled."""

    executable: Path
    arguments: Sequence[Template]
    templates: Mapping[str, Template]
    copies: Mapping[str, Path]
    names: Sequence[str]
    stochastic: bool
    whole: frozenset[str]
    columns: Mapping[str, str]
    time: str | None
    """The name of the study's time column."""
    settings: External

    batched = False

    @property
    def parameters(self) -> list[equifinal.Parameter]:
        return [equifinal.Parameter(name) for name in self.names]

    @property
    def inputs(self) -> Sequence[str]:
        return self.settings.inputs

    @property
    def outputs(self) -> list[str]:
        return list(self.columns)

    @property
    def files(self) -> list[Path]:
        return [self.executable, *self.copies.values()]

    @property
    def placeholders(self) -> list[Placeholder]:
        return placeholders_in([*self.templates.values(), *self.arguments])

    def bind(self, data: ModelData) -> equifinal.Simulator:
        inputs = {self.settings.input_file: _as_csv(data)} if self.inputs else {}

        def simulate(parameters: Floats, seeds: Any = None) -> equifinal.Simulation:
            series = np.full((len(parameters), data.rows, len(self.columns)), np.nan)
            failures = {}
            for run, row in enumerate(parameters.tolist()):
                values = dict(zip(self.names, row, strict=True))
                values |= {name: int(values[name]) for name in self.whole & values.keys()}
                if seeds is not None:  # Small enough for any program's integers.
                    values[SEED] = int(seeds[run]) % (2**31 - 2) + 1
                with process.fresh_folder() as folder:
                    outcome = self._run(values, inputs, data, folder)
                if isinstance(outcome, str):
                    failures[run] = outcome
                else:
                    series[run] = outcome
            return equifinal.Simulation(series, failures)

        return simulate

    def _run(
        self, values: Mapping[str, float], inputs: dict[str, bytes], data: ModelData, folder: Path
    ) -> Floats | str:
        """The run's series, or why it has none."""
        settings = self.settings
        try:
            files = {name: template.filled(values) for name, template in self.templates.items()}
            arguments = [os.fsdecode(argument.filled(values)) for argument in self.arguments]
        except DoesNotFit as error:
            return str(error)
        output = folder / (settings.output or process.STDOUT)
        self._prepare(folder, inputs | files, output)
        failure = process.run([str(self.executable), *arguments], folder, settings.timeout)
        if failure is None and not output.is_file():
            failure = f'the program wrote no "{settings.output}"'
        if failure is None:
            try:
                return self._read(output, data)
            except InputError as error:
                failure = _unusable(error, output.read_bytes())
        return "\n".join(filter(None, [failure, process.last_output(folder)]))

    def _read(self, output: Path, data: ModelData) -> Floats:
        settings, printed = self.settings, output.read_bytes()
        if (plain := plain_table(printed, settings.widths)) != printed:
            output.write_bytes(plain)
        table = read_table(output, settings)
        time = settings.time
        if time is None and self.time and not table.time_column:
            time = table.find(self.time)
        return series_in(table, self.columns, time, settings.missing or (), data)

    def _prepare(self, folder: Path, files: Mapping[str, bytes], output: Path) -> None:
        for path in (*map(folder.joinpath, [*self.copies, *files]), output):
            path.parent.mkdir(parents=True, exist_ok=True)
        for name, source in self.copies.items():
            if source.is_dir():
                shutil.copytree(source, folder / name, dirs_exist_ok=True)
            else:
                shutil.copy(source, folder / name)
        output.unlink(missing_ok=True)  # One from a copied folder would pass for this run's.
        for name, content in files.items():
            (folder / name).write_bytes(content)


def _is_inside(name: str) -> bool:
    """On Windows, "/a" and "C:a" are not absolute, and yet lead out of a folder."""
    return not PurePath(name).anchor and ".." not in PurePath(name).parts


def _unusable(error: InputError, printed: bytes) -> str:
    reason = f"its output cannot be used: {error}".replace(process.STDOUT, "printed")
    if b"***" in printed and "asterisks" not in reason:
        reason += " It holds asterisks, so a number may not have fitted its field."
    if "this row has" in reason:
        reason += ' If numbers touch, set the "widths" of all columns; above a summary, "rows".'
    return reason


def _as_csv(data: ModelData) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "inputs.csv"
        equifinal.write_csv(
            file, {"time": data.times if data.dates is None else data.dates, **data.inputs}
        )
        return file.read_bytes()
