"""Finding the components that a name, a class or an object stands for, and their examples."""

import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs

from .. import InputError, PluginError, Prior, StudySection, did_you_mean, options_of, quoted
from .._components import CONTRACTS
from .._import_paths import import_object
from .._registry import Listing, Plugin, registry
from ._example import Example
from ._rule import Breach, expect

_TELLING_MEMBERS = {
    "sampler": ("sample",),
    "criterion": ("margin",),
    "learner": ("fit",),
    "measure": ("log_likelihood", "pointwise", "direction"),
    "model": ("bind", "resolve", "outputs"),
    "analysis": ("run",),
}
_BASES = {**CONTRACTS, "prior": Prior, "study-section": StudySection}


@attrs.frozen
class Subject:
    """Something to check, which has not been imported yet."""

    kind: str
    name: str
    load: Callable[[], Any]

    def examples(self) -> list[Example]:
        """Those that it supplies, or else itself with its default options."""
        found = self.load()
        if not inspect.isclass(found):
            return [found if isinstance(found, Example) else Example(found)]
        made = list(found.examples()) if hasattr(found, "examples") else [_with_defaults(found)]
        examples = [each if isinstance(each, Example) else Example(each) for each in made]
        expect(made, "It lists no examples, so no rule can reach it.", made, "at least one")
        for each in (example.component for example in examples):
            expect(isinstance(each, found), "An example is something else.", each, found.__name__)
        return examples


def _with_defaults(component: type) -> Any:
    problem = "It cannot be made with its default options, so no rule can reach it."
    remedy = "a classmethod examples() that returns a list of instances or of equifinal.Example"
    if required := [name for name, each in options_of(component).items() if each.required]:
        raise Breach(problem, f"it needs {quoted(required)}", remedy)
    try:
        return component()
    except InputError as error:
        raise Breach(problem, str(error), remedy) from error


def subjects(target: Any, kind: str | None) -> list[Subject]:
    if kind is not None and kind not in (kinds := [*registry().plurals, "hook"]):
        raise InputError(f'there is no kind "{kind}". {did_you_mean(kind, kinds)}')
    if isinstance(target, str) and ":" not in target:
        return _named(target, kind)
    found = import_object(target, Path()) if isinstance(target, str) else target
    component = found.component if isinstance(found, Example) else found
    name = getattr(component, "__name__", type(component).__name__)
    return [Subject(kind or _kind_of(component, name), name, lambda: found)]


def installed() -> list[Subject]:
    return [each for plugin in registry().plugins for each in _named(plugin.name, None)]


def _named(name: str, kind: str | None) -> list[Subject]:
    """A plugin's name comes before a component's; `plugin/component` names only the latter."""
    plugin = registry().plugin(name)
    if plugin is None:
        return [_listed(registry().find(kind, name, or_plugin=True))]
    found = [] if plugin.error else [*map(_listed, plugin.listings), *_hooks_of(plugin)]
    found = [each for each in found if kind in (None, each.kind)]
    if plugin.error or not found:
        why = f"is disabled: {plugin.error}" if plugin.error else f"lists no {kind or 'component'}."

        def fail() -> None:
            raise PluginError(f'the plugin "{plugin.name}" {why}')

        return [Subject("plugin", plugin.name, fail)]
    return found


def _hooks_of(plugin: Plugin) -> Iterator[Subject]:
    """Those that it declares, and those that it implements without listing anything."""
    module, relay = plugin.entry_point.load(), registry().hooks
    own = {id(each) for each in (module, *vars(module).values())}
    for name, hook in vars(relay).items():
        declared = hook.spec and id(hook.spec.namespace) in own
        implemented = any(each.plugin is module for each in hook.get_hookimpls())
        if declared or (implemented and not (hook.spec and hook.spec.function.lists)):
            yield Subject("hook", name, functools.partial(getattr, relay, name))


def _listed(listing: Listing) -> Subject:
    return Subject(listing.kind, registry().shortest_name(listing), listing.load)


def _kind_of(component: Any, name: str) -> str:
    lineage = (component if inspect.isclass(component) else type(component)).__mro__
    for kind, contract in _BASES.items():
        if contract in lineage:
            return kind
    for kind, members in _TELLING_MEMBERS.items():
        if any(hasattr(component, member) for member in members):
            return kind
    if inspect.isroutine(component):
        return "model"
    raise InputError(f'"{name}" follows none of the contracts. Say which it should, with its kind.')
