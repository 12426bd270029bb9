"""Finding installed plugins, and the components that they list by name."""

import functools
import importlib.metadata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import pluggy

from ._errors import InputError, PluginError, did_you_mean, explain, quoted
from ._first_party import FIRST_PARTY, how_to_install, install_advice
from ._hooks import CONTRACT, PROJECT, Hooks
from ._import_paths import import_object, import_path

PLURALS = {
    "sampler": "samplers",
    "model": "models",
    "measure": "measures",
    "criterion": "criteria",
    "learner": "learners",
    "executor": "executors",
    "function": "functions",
    "table-check": "table_checks",
    "analysis": "analyses",
    "report": "reports",
    "section": "sections",
    "comparison": "comparisons",
    "comparison-rows": "comparison_rows",
    "command": "commands",
    "example": "examples",
}
_HOOKS = {f"{PROJECT}_{plural}": kind for kind, plural in PLURALS.items()}


@attrs.frozen
class Listing:
    """A named component that has not been imported yet."""

    kind: str
    name: str
    path: str
    plugin: str

    @property
    def qualified_name(self) -> str:
        return f"{self.plugin}/{self.name}"

    def load(self) -> Any:
        try:
            return import_object(self.path, Path())
        except InputError as error:
            about = f'plugin "{self.plugin}" lists the {self.kind} "{self.name}", but'
            raise PluginError(f"{about} {error.problem}") from error


@attrs.frozen
class Plugin:
    """An installed plugin: what it lists, or the error that disabled it."""

    name: str
    version: str
    listings: tuple[Listing, ...] = ()
    error: str | None = None


@attrs.frozen
class Registry:
    plugins: tuple[Plugin, ...]

    @classmethod
    def discover(cls, entry_points: Iterable[importlib.metadata.EntryPoint]) -> "Registry":
        """Load each entry point apart, so that a broken plugin disables only itself."""
        plugins: dict[str, Plugin] = {}
        distinct = {point.value: point for point in entry_points}
        for point in sorted(distinct.values(), key=_host_first):
            taken = _plain(point.name) in map(_plain, plugins)
            name = point.value.replace(":", ".") if taken else point.name
            version = point.dist.version if point.dist else "unknown"
            try:
                plugins[name] = Plugin(name, version, _listings(name, point.load()))
            except (PluginError, pluggy.PluginValidationError) as error:
                plugins[name] = Plugin(name, version, error=" ".join(str(error).split()))
            except (Exception, SystemExit) as error:
                plugins[name] = Plugin(name, version, error=f"it raised {explain(error)}")
        return cls(tuple(plugins.values()))

    @property
    def names(self) -> list[str]:
        return [plugin.name for plugin in self.plugins]

    def listings(self, kind: str | None = None) -> list[Listing]:
        return [x for plugin in self.plugins for x in plugin.listings if kind in (None, x.kind)]

    def plugin(self, name: str) -> Plugin | None:
        """The plugin called `name`, which may also be spelled as its distribution is."""
        by_name = {_plain(plugin.name): plugin for plugin in self.plugins}
        return by_name.get(_plain(name)) or by_name.get(_plain(name).removeprefix(f"{PROJECT}-"))

    def find(self, kind: str | None, name: str, or_plugin: bool = False) -> Listing:
        """The one component called `name`, or `plugin/name`. `kind=None` looks among them all.

        With `or_plugin`, the advice on an unknown name allows that a plugin was meant.
        """
        found = self.called(kind, name)
        if len({x.kind for x in found}) > 1:
            raise InputError(f'"{name}" names {_kinds_of(found)}. Say which with --kind.')
        if len(found) > 1:
            raise InputError(
                f"the plugins {quoted(x.plugin for x in found)} each have a {found[0].kind} named "
                f'"{name}". Say which, as in "{found[0].qualified_name}".'
            )
        if not found:
            sought = "plugin or " * or_plugin + (kind or "component")
            disabled = [
                f'Plugin "{p.name}" is disabled: {p.error}' for p in self.plugins if p.error
            ]
            advice = " ".join([self._advice(kind, name, or_plugin), *disabled])
            raise InputError(f'no {sought} is named "{name}". {advice}')
        return found[0]

    def load(self, kind: str | None, name: str, folder: Path) -> Any:
        """What `name` stands for: a listed component, or an import path relative to `folder`."""
        return import_object(name, folder) if ":" in name else self.find(kind, name).load()

    def name_of(self, kind: str, component: type) -> str:
        """The shortest text that `load` turns into this class."""
        path = import_path(component)
        listed = (listing for listing in self.listings(kind) if listing.path == path)
        return next(map(self.shortest_name, listed), path)

    def shortest_name(self, listing: Listing) -> str:
        """Its name, qualified by its plugin only if another plugin claims the same."""
        claims = sum(_plain(x.name) == _plain(listing.name) for x in self.listings(listing.kind))
        return listing.qualified_name if claims > 1 else listing.name

    def called(self, kind: str | None, name: str) -> list[Listing]:
        listings = self.listings(kind)
        return [x for x in listings if _plain(name) in (_plain(x.name), _plain(x.qualified_name))]

    def _advice(self, kind: str | None, name: str, or_plugin: bool) -> str:
        if advice := install_advice(kind, _plain(name).rpartition("/")[2], self.names):
            return advice
        if or_plugin and _plain(name) in FIRST_PARTY:
            return f"That plugin is not installed. {how_to_install(_plain(name))}"
        if "." in name and all(map(str.isidentifier, name.split("."))):
            return f'An import path has a colon, as in "{":".join(name.rsplit(".", 1))}".'
        if others := self.called(None, name):
            return f"It is {_kinds_of(others)}."
        known = [x.qualified_name if "/" in name else x.name for x in self.listings(kind)]
        return did_you_mean(name, known + self.names * or_plugin)


@functools.cache
def registry() -> Registry:
    """The plugins of this environment, found on first use."""
    return Registry.discover(importlib.metadata.entry_points(group=PROJECT))


@functools.cache
def _plain(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def _host_first(point: importlib.metadata.EntryPoint) -> tuple[bool, bool, str, str]:
    """Where two plugins share a name, it stays with the one whose package is named after it."""
    package = _plain(point.value.partition(".")[0])
    return package != PROJECT, package != f"{PROJECT}-{_plain(point.name)}", point.name, point.value


def _kinds_of(listings: Iterable[Listing]) -> str:
    kinds = dict.fromkeys(listing.kind for listing in listings)
    return " and ".join(f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}" for kind in kinds)


def _listings(name: str, module: object) -> tuple[Listing, ...]:
    wanted = getattr(module, "EQUIFINAL_CONTRACT", CONTRACT)
    if wanted != CONTRACT:
        raise PluginError(f"it was written for contract {wanted!r}, and this host has {CONTRACT}.")
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    manager.register(module, name)
    _check_hook_names(manager, module)
    listings = []
    for hook, kind in _HOOKS.items():
        caller = getattr(manager.hook, hook)
        # pluggy drops a result of None, which here is a forgotten `return`.
        for listed in caller() or [None] * len(caller.get_hookimpls()):
            _check_listed(hook, listed)
            listings += [Listing(kind, key, path, name) for key, path in listed.items()]
    return tuple(listings)


def _check_hook_names(manager: pluggy.PluginManager, module: object) -> None:
    implemented = [caller.name for caller in manager.get_hookcallers(module) or ()]
    unmarked = [
        name
        for name in dir(module)
        if name.startswith(f"{PROJECT}_")
        and callable(getattr(module, name))
        and manager.parse_hookimpl_opts(module, name) is None
    ]
    for hook in implemented + unmarked:
        if hook not in _HOOKS:
            raise PluginError(f'there is no hook "{hook}". {did_you_mean(hook, _HOOKS)}')
        if hook in unmarked:
            raise PluginError(f"{hook} lacks the decorator @equifinal.hookimpl.")
    if not implemented:
        raise PluginError(f"it implements none of the hooks {quoted(_HOOKS)}.")


def _check_listed(hook: str, listed: object) -> None:
    if not isinstance(listed, Mapping) or not all(
        isinstance(name, str) and isinstance(path, str) and ":" in path
        for name, path in listed.items()
    ):
        raise PluginError(f'{hook} must return {{"name": "module:Object"}}, not {listed!r:.200}.')
    for name in listed:
        if not name.strip() or ":" in name or "/" in name:
            raise PluginError(f'{hook} lists "{name}"; a name has no ":" or "/", and is not empty.')
        if len(same := [other for other in listed if _plain(other) == _plain(name)]) > 1:
            raise PluginError(f"{hook} lists {quoted(same)}, which count as one name.")
