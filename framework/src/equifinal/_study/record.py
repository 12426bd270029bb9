"""The record of a study: every choice, defaults included, as plain JSON values."""

import hashlib
import importlib.metadata
import inspect
import json
import math
import platform
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import cloudpickle

from .._components import Used
from .._import_paths import import_path
from .._options import options_of
from .._registry import registry
from .problem import Assembly
from .sections import Sections


def record_of(assembly: Assembly, sections: Sections) -> dict[str, Any]:
    """The resolved study, what it was computed from, and one fingerprint of both."""
    problem, recorder = assembly.problem, _Recorder()
    space, judge = problem.space, problem.judge
    stand_ins = set(assembly.sampler.component.default_priors()) - set(sections.parameters)
    data = attrs.evolve(assembly.data, file=None)
    study = {
        "seed": sections.seed,
        "likelihood": [judge.scores[column].name for column in judge.likelihood],
        "constraints": list(sections.constraints),
        "quantiles": list(sections.quantiles),
        "data": {"file": _file_name(assembly.data.file), **recorder.options(data)},
        "model": recorder.component(problem.model),
        "parameters": {
            **{name: str(prior) for name, prior in space.priors.items() if name not in stand_ins},
            **{
                name: _as_given(value, sections.parameters.get(name))
                for name, value in space.fixed.items()
            },
        },
        "sampler": recorder.component(assembly.sampler),
        "measures": [
            {**recorder.component(score.used), "name": score.name, "output": list(score.outputs)}
            for score in judge.scores
        ],
        "criteria": [recorder.component(rule.used) for rule in judge.rules],
    }
    checksums = {"data": assembly.checksum, **recorder.checksums}
    declared = [*problem.model.component.parameters]
    return {
        "study": study,
        "checksums": checksums,
        "fingerprint": _digest(json.dumps([study, checksums]).encode()),
        "directions": {score.name: score.measure.direction for score in judge.scores},
        "units": {parameter.name: parameter.unit for parameter in declared if parameter.unit},
        "target": {
            "ratio": assembly.sampler.component.ratio,
            "targeted": bool(assembly.sampler.component.targeted),
        },
        "versions": {
            "python": platform.python_version(),
            "numpy": importlib.metadata.version("numpy"),
            **{plugin.name: plugin.version for plugin in registry().plugins if not plugin.error},
        },
    }


def _file_name(file: Any) -> str | None:
    return str(file.resolve()) if isinstance(file, Path) else None


def _as_given(value: float, given: Any) -> float:
    """A fixed whole number stays one, because a Python model gets it as an `int`."""
    return given if isinstance(given, int) else value


@attrs.define
class _Recorder:
    """Spells options as JSON, and keeps a checksum of whatever that spelling only points to."""

    checksums: dict[str, str] = attrs.field(factory=dict)

    def component(self, used: Used[Any]) -> dict[str, Any]:
        if ":" in used.name:
            self._note_source(used.name, type(used.original), used.original)
        return {"use": used.name, **self.options(used.original)}

    def options(self, component: Any) -> dict[str, Any]:
        values = {name: getattr(component, name, None) for name in options_of(type(component))}
        return {name: self.value(value) for name, value in values.items() if value is not None}

    def value(self, value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Mapping):
            return {str(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, Path):
            if value.is_file():
                self.checksums[str(value.resolve())] = _digest(value.read_bytes())
            return str(value.resolve())
        name = import_path(value) if callable(value) else f"<{type(value).__name__}>"
        self._note_source(name, value, value)
        return name

    def _note_source(self, name: str, definition: Any, whole: Any) -> None:
        """Code is known by its file; an object made in a script, by all that it holds."""
        module = sys.modules.get(getattr(definition, "__module__", ""))
        file = Path(getattr(module, "__file__", None) or "")
        content = file.read_bytes() if file.is_file() else b""
        if ".py:" not in name and not (content and inspect.isclass(definition)):
            try:
                content += cloudpickle.dumps(whole)
            except Exception:  # Nothing can vouch that it is unchanged.
                content += uuid.uuid4().bytes
        self.checksums[name] = _digest(self.checksums.get(name, "").encode() + content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
