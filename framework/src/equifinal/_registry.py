"""Finding installed plugins, and the components that they list by name."""

import functools
import importlib.metadata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import pluggy

from ._errors import InputError, PluginError, did_you_mean, explain, quoted
from ._first_party import install_advice
from ._hooks import CONTRACT, PROJECT, Hooks
from ._import_paths import import_object, import_path

PLURALS = {
    "sampler": "samplers",
    "model": "models",
    "measure": "measures",
    "criterion": "criteria",
    "learner": "learners",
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
        distinct = {(point.name, point.value): point for point in entry_points}
        for (name, module), point in sorted(distinct.items()):
            name = module if name in plugins else name
            version = point.dist.version if point.dist else "unknown"
            try:
                plugins[name] = Plugin(name, version, _listings(name, point.load()))
            except (PluginError, pluggy.PluginValidationError) as error:
                plugins[name] = Plugin(name, version, error=" ".join(str(error).split()))
            except (Exception, SystemExit) as error:
                plugins[name] = Plugin(name, version, error=f"it raised {explain(error)}")
        return cls(tuple(plugins.values()))

    def listings(self, kind: str | None = None) -> list[Listing]:
        return [x for plugin in self.plugins for x in plugin.listings if kind in (None, x.kind)]

    def find(self, kind: str | None, name: str) -> Listing:
        """The one component called `name`, or `plugin/name`. `kind=None` looks among them all."""
        listings = self.listings(kind)
        found = [x for x in listings if _plain(name) in (_plain(x.name), _plain(x.qualified_name))]
        if len({x.kind for x in found}) > 1:
            raise InputError(
                f'"{name}" names a {" and a ".join(x.kind for x in found)}. Say which with --kind.'
            )
        if len(found) > 1:
            raise InputError(
                f"the plugins {quoted(x.plugin for x in found)} each have a {found[0].kind} named "
                f'"{name}". Say which, as in "{found[0].qualified_name}".'
            )
        if not found:
            advice = self._advice(kind, name, [x.name for x in listings])
            raise InputError(f'no {kind or "component"} is named "{name}". {advice}')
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

    def _advice(self, kind: str | None, name: str, known: list[str]) -> str:
        installed = {plugin.name for plugin in self.plugins}
        disabled = [f'Plugin "{p.name}" is disabled: {p.error}' for p in self.plugins if p.error]
        remedy = install_advice(kind, _plain(name), installed) or did_you_mean(name, known)
        return " ".join([remedy, *disabled])


@functools.cache
def registry() -> Registry:
    """The plugins of this environment, found on first use."""
    return Registry.discover(importlib.metadata.entry_points(group=PROJECT))


def _plain(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def _listings(name: str, module: object) -> tuple[Listing, ...]:
    wanted = getattr(module, "EQUIFINAL_CONTRACT", CONTRACT)
    if wanted != CONTRACT:
        raise PluginError(f"it was written for contract {wanted}, and this host has {CONTRACT}.")
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    manager.register(module, name)
    _check_hook_names(manager, module)
    listings = []
    for hook, kind in _HOOKS.items():
        for listed in getattr(manager.hook, hook)():
            if not _names_import_paths(listed):
                raise PluginError(f'{hook} must return {{"name": "module:Object"}}, not {listed}.')
            listings += [Listing(kind, key, path, name) for key, path in listed.items()]
    return tuple(listings)


def _check_hook_names(manager: pluggy.PluginManager, module: object) -> None:
    implemented = [caller.name for caller in manager.get_hookcallers(module) or ()]
    for hook in implemented:
        if hook not in _HOOKS:
            raise PluginError(f'there is no hook "{hook}". {did_you_mean(hook, _HOOKS)}')
    for hook in _HOOKS:
        if hasattr(module, hook) and hook not in implemented:
            raise PluginError(f"{hook} lacks the decorator @equifinal.hookimpl.")
    if not implemented:
        raise PluginError(f"it implements none of the hooks {quoted(_HOOKS)}.")


def _names_import_paths(listed: object) -> bool:
    return isinstance(listed, Mapping) and all(
        isinstance(key, str) and isinstance(path, str) and ":" in path
        for key, path in listed.items()
    )
