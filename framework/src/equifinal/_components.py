"""Turning a study's `use = ...`, or an object, into a component that keeps its contract."""

import inspect
import numbers
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

import attrs

from ._contracts.analysis import Analysis
from ._contracts.criterion import Criterion
from ._contracts.executor import Executor
from ._contracts.learner import Learner
from ._contracts.measure import FormalMeasure, Measure
from ._contracts.model import Model, Parameter, StudyNames, elements
from ._contracts.sampler import Sampler
from ._errors import InputError, PluginError, blamed, did_you_mean, quoted, shown
from ._import_paths import Neighbours, origin_of
from ._options import Option, build, options_of, split_off
from ._registry import registry

T = TypeVar("T")

CONTRACTS: dict[str, type] = {
    "sampler": Sampler,
    "model": Model,
    "measure": Measure,
    "criterion": Criterion,
    "learner": Learner,
    "executor": Executor,
    "analysis": Analysis,
}


@attrs.frozen
class Used(Generic[T]):
    """A component, with the name that it goes by in messages and records."""

    kind: str
    name: str
    original: Any
    """The object as it was given or built, whose fields are its options."""
    component: T
    """The same, with the contract's defaults for whatever it does not declare."""
    neighbours: Neighbours | None = None
    """The modules beside the file that its code is from, if that was named as "file.py:name"."""

    def running(self) -> AbstractContextManager[None]:
        return self.neighbours.importable() if self.neighbours else nullcontext()

    def resolved(self: "Used[Model]", names: StudyNames) -> "Used[Model]":
        """A model as it stands among these names, with an output for each element of any axes."""
        called = str(self)
        with blamed(self):
            unresolved = under_contract("model", self.original, called)
            model = under_contract("model", unresolved.resolve(names), called)
        if unknown := model.axes.keys() - set(model.outputs):
            raise PluginError(f"{called} declares axes of {quoted(unknown)}, which is no output.")
        outputs = tuple(name for output in model.outputs for name in elements(model, output))
        if model.axes and len(set(outputs)) < len(outputs):
            raise InputError(f"{called} has a label twice along one of its axes. Rename one.")
        model = _WithDefaults(model, Model, {"outputs": outputs}) if model.axes else model
        return attrs.evolve(self, component=model)

    def __str__(self) -> str:
        return f'the {self.kind} "{self.short_name}"'

    @property
    def short_name(self) -> str:
        return self.name.rpartition(":")[2].rpartition("/")[2].rpartition(".<locals>.")[2]


def use(kind: str, spec: Any, folder: Path) -> Used[Any]:
    """`spec` is a name, a class, an object, or a table with one of these as `use` and options."""
    settings = dict(spec) if isinstance(spec, Mapping) else {"use": spec}
    chosen = unwrapped(settings.pop("use", None))
    if chosen is None:
        known = [listing.name for listing in registry().listings(kind)]
        raise InputError(f'"use" is missing: it names the {kind}. {did_you_mean("", known)}')
    if isinstance(chosen, numbers.Number | list | tuple):
        raise InputError(f"a {kind} is named by text, not by {shown(chosen)}.")
    made = registry().load(kind, chosen, folder) if isinstance(chosen, str) else chosen
    is_listed = isinstance(chosen, str) and ":" not in chosen
    is_model = inspect.isclass(made) or hasattr(made, "bind") or hasattr(made, "resolve")
    if kind == "model" and callable(made) and not is_model:
        return use(kind, {"use": "equifinal/python", "function": made, **settings}, folder)
    if kind == "analysis" and inspect.isfunction(made):
        unlisted = "is a function. Make it an equifinal.Analysis, or list it in a plugin."
        unasked = "runs unasked wherever it applies, and needs no section. Remove this one."
        raise InputError(f'"{chosen}" {unasked if is_listed else unlisted}')
    if is_listed:
        name = registry().shortest_name(registry().find(kind, chosen))
    else:
        name = registry().name_of(kind, made if inspect.isclass(made) else type(made))
    used = Used(kind, name, made, made, _neighbours_of(made))
    if inspect.isclass(made):
        with blamed(used):
            made = build(made, _with_components(made, settings, folder), folder)
    elif settings:
        raise InputError(f"{used} is already made, so it cannot take {quoted(settings)}.")
    return Used(kind, name, made, under_contract(kind, made, str(used)), _neighbours_of(made))


def has_option(kind: str, chosen: Any, name: str, folder: Path) -> bool:
    """Whether the class that a `use` stands for has this option."""
    found = registry().load(kind, chosen, folder) if isinstance(chosen, str) else chosen
    return isinstance(found, type) and name in options_of(found)


def section_of(definition: type, spec: Any, folder: Path) -> Any:
    """A section of a study from its keys, or else from the value of its first option alone."""
    if isinstance(spec, definition):
        return spec
    options = options_of(definition)
    if isinstance(spec, Mapping) and not ("file" in options and _holds_columns(spec)):
        keys = dict(spec)
    else:
        keys = dict.fromkeys(list(options)[:1], spec)
    if "use" in options and kind_held_by(options["use"]):
        own, others = split_off(definition, keys)
        keys = own | {"use": {"use": own.get("use"), **others}}
    return build(definition, _with_components(definition, keys, folder), folder)


def _holds_columns(spec: Any) -> bool:
    columns = spec.values() if isinstance(spec, Mapping) and "file" not in spec else ()
    return bool(columns) and all(isinstance(x, list) or hasattr(x, "shape") for x in columns)


def _neighbours_of(made: Any) -> Neighbours | None:
    """Those of its class, or of a function among its options."""
    fields = attrs.fields(type(made)) if attrs.has(type(made)) else ()
    made_of = [getattr(made, x.name, None) for x in fields]
    parts = (made, type(made), *made_of, *getattr(made, "__dict__", {}).values())
    return next((origin.neighbours for origin in map(origin_of, parts) if origin), None)


def component(kind: str, spec: Any, folder: Path = Path()) -> Any:
    """The sampler, model, measure, criterion or learner that a study would make of `spec`."""
    return use(kind, spec, folder).component


def definition(kind: str, name: str) -> type:
    """The class that a component's name, or an import path, stands for."""
    found = registry().load(kind, name, Path())
    if not inspect.isclass(found):
        raise InputError(f'"{name}" is not a class, and so no {kind}.')
    return found


def name_of(kind: str, definition: type) -> str:
    """The name that a class is listed under, or else its import path."""
    return registry().name_of(kind, definition)


def listed(kind: str) -> Mapping[str, Any]:
    """Everything of one kind that the installed plugins list, by name, imported when asked for."""
    return _Listed({registry().shortest_name(x): x for x in registry().listings(kind)})


class _Listed(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return self.data[name].load()


def unwrapped(component: Any) -> Any:
    return unwrapped(component.component) if isinstance(component, _WithDefaults) else component


def kind_held_by(option: Option) -> str | None:
    """An option that is annotated with a contract holds another component, of that kind."""
    allowed = (option.annotation, *get_args(option.annotation))
    return next((kind for kind, contract in CONTRACTS.items() if contract in allowed), None)


def _with_components(owner: type, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    for name, option in options_of(owner).items():
        kind = kind_held_by(option)
        if kind and settings.get(name) is not None:
            settings[name] = use(kind, settings[name], folder).component
    return settings


def under_contract(kind: str, component: Any, called: str) -> Any:
    """Check what `component` declares, and supply the defaults if it does not inherit them."""
    if kind == "model" and hasattr(component, "resolve") and not hasattr(component, "bind"):
        return component  # It is judged by the model that it resolves to.
    if kind == "learner":
        return _as_learner(component, called)
    with blamed(called):
        formal = kind == "measure" and getattr(component, "formal", False)
        contract = FormalMeasure if formal else CONTRACTS[kind]
        missing = sorted(m for m in contract.__abstractmethods__ if not hasattr(component, m))  # type: ignore[attr-defined]
        if missing:
            raise PluginError(
                f"{called} lacks {quoted(missing)}: see equifinal.{contract.__name__}."
            )
        if contract not in type(component).__mro__:
            component = _WithDefaults(component, contract)
        for member, (wanted, is_right) in _DECLARATIONS.items():
            if hasattr(contract, member) and not is_right(getattr(component, member)):
                value = getattr(component, member)
                raise PluginError(f"{called} declares {member} = {value!r}; it must be {wanted}.")
    return component


def _as_learner(learner: Any, called: str) -> Any:
    from sklearn.utils import get_tags

    for method in "fit", "predict", "get_params", "__sklearn_tags__":
        if not hasattr(learner, method):
            raise InputError(
                f"{called} has no `{method}`. A learner is a scikit-learn regressor or classifier."
            )
    with blamed(called):
        if get_tags(learner).estimator_type not in ("regressor", "classifier"):
            raise InputError(f"{called} is neither a regressor nor a classifier.")
    return learner


@attrs.frozen
class _WithDefaults:
    component: Any
    contract: type
    overrides: Mapping[str, Any] = attrs.field(factory=dict, hash=False)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("component", "contract", "overrides"):
            raise AttributeError(name)
        if name in self.overrides:
            return self.overrides[name]
        if hasattr(self.component, name) or not hasattr(self.contract, name):
            return getattr(self.component, name)
        return inspect.getattr_static(self.contract, name).__get__(self)


_Rule = tuple[str, Callable[[Any], bool]]


def _list_of(kind: type, words: str) -> _Rule:
    def is_right(items: Any) -> bool:
        listed = isinstance(items, Sequence) and not isinstance(items, str)
        return listed and all(isinstance(item, kind) for item in items)

    return f"a tuple of {words}", is_right


def _one_of(*choices: str) -> _Rule:
    return " or ".join(map(shown, choices)), lambda value: value in choices


_DECLARATIONS: dict[str, _Rule] = {
    **dict.fromkeys(("inputs", "outputs", "labels", "columns", "measures"), _list_of(str, "names")),
    **dict.fromkeys(("further_outputs", "free_names"), _list_of(str, "names")),
    "parameters": _list_of(Parameter, "equifinal.Parameter"),
    "timing": _one_of("steps", "rows", "any"),
    "needs": (
        'a tuple of "simulations", "series", "residuals" or "standardised"',
        lambda x: (
            isinstance(x, Sequence)
            and {*x} <= {"simulations", "series", "residuals", "standardised"}
        ),
    ),
    "ratio": _one_of("normalised", "unnormalised", "none"),
    "direction": (
        '"higher", "lower" or a target',
        lambda value: isinstance(value, numbers.Real) or value in ("higher", "lower"),
    ),
}
