"""Finding installed plugins, and the components that they list by name."""

import functools
import importlib.metadata
import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import pluggy

from ._errors import InputError, PluginError, did_you_mean, explain, quoted
from ._first_party import FIRST_PARTY, how_to_install, install_advice, provider
from ._hooks import CONTRACT, PROJECT, Hooks
from ._import_paths import import_object, import_path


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
    entry_point: Any = None


@attrs.frozen
class Registry:
    plugins: tuple[Plugin, ...]
    hooks: Any
    """pluggy's relay, with an attribute for each hook."""
    plurals: Mapping[str, str]
    """For each kind of thing that a hook lists, that hook's name without its prefix."""

    @classmethod
    def discover(cls, entry_points: Iterable[importlib.metadata.EntryPoint]) -> "Registry":
        """A broken plugin disables only itself, and those that require it."""
        points: dict[str, importlib.metadata.EntryPoint] = {}
        for point in sorted({x.value: x for x in entry_points}.values(), key=_host_first):
            taken = _plain(point.name) in map(_plain, points)
            points[point.value.replace(":", ".") if taken else point.name] = point
        errors: dict[str, str] = {}
        while True:  # Each broken plugin is left out, and the rest are connected anew.
            try:
                hooks, plurals, listed = _connect({x: points[x] for x in points if x not in errors})
                break
            except _Broken as broken:
                errors[broken.args[0]] = broken.args[1]
        versions = {name: x.dist.version if x.dist else "unknown" for name, x in points.items()}
        plugins = (
            Plugin(x, versions[x], listed.get(x, ()), errors.get(x), points[x]) for x in points
        )
        return cls(tuple(plugins), hooks, plurals)

    @property
    def names(self) -> list[str]:
        return [plugin.name for plugin in self.plugins]

    def listings(self, kind: str | None = None, name: str | None = None) -> list[Listing]:
        """All of one kind, or those of them that go by `name` or `plugin/name`."""
        found = [x for plugin in self.plugins for x in plugin.listings if kind in (None, x.kind)]
        if name is None:
            return found
        return [x for x in found if _plain(name) in (_plain(x.name), _plain(x.qualified_name))]

    def plugin(self, name: str) -> Plugin | None:
        """The plugin called `name`, which may also be written as its distribution is."""
        by_name = {_plain(plugin.name): plugin for plugin in self.plugins}
        return by_name.get(_plain(name)) or by_name.get(_plain(name).removeprefix(f"{PROJECT}-"))

    def find(self, kind: str | None, name: str, or_plugin: bool = False) -> Listing:
        """The one component called `name`, or `plugin/name`. `kind=None` looks among them all.

        With `or_plugin`, the advice on an unknown name allows that a plugin was meant.
        """
        found = self.listings(kind, name)
        # A prior's name often repeats a measure's, which is then the one meant.
        found = [x for x in found if x.kind != "prior"] or found
        if len({x.kind for x in found}) > 1:
            raise InputError(f'"{name}" names {_kinds_of(found)}. Say which with --kind.')
        if len(found) > 1:
            raise InputError(
                f"the plugins {quoted(x.plugin for x in found)} each have a {found[0].kind} named "
                f'"{name}". Say which, as in "{found[0].qualified_name}".'
            )
        if not found:
            sought = ("plugin or " if or_plugin else "") + (kind or "component")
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
        is_shared = len(self.listings(listing.kind, listing.name)) > 1
        return listing.qualified_name if is_shared else listing.name

    def absence(self, kind: str | None, name: str) -> str | None:
        """What to install for a name of ours, or why the plugin that has it is disabled."""
        if plugin := self.plugin(provider(kind, name) or ""):
            return plugin.error and f'Plugin "{plugin.name}" is disabled: {plugin.error}'
        return install_advice(kind, name)

    def _advice(self, kind: str | None, name: str, or_plugin: bool) -> str:
        if advice := install_advice(kind, _plain(name).rpartition("/")[2], self.names):
            return advice
        if or_plugin and _plain(name) in FIRST_PARTY:
            return f"That plugin is not installed. {how_to_install(_plain(name))}"
        if "." in name and all(map(str.isidentifier, name.split("."))):
            return f'An import path has a colon, as in "{":".join(name.rsplit(".", 1))}".'
        if others := self.listings(None, name):
            return f"It is {_kinds_of(others)}."
        known = [x.qualified_name if "/" in name else x.name for x in self.listings(kind)]
        return did_you_mean(name, known + self.names if or_plugin else known)


@functools.cache
def registry() -> Registry:
    """The plugins of this environment, found on first use."""
    return Registry.discover(importlib.metadata.entry_points(group=PROJECT))


def listings(kind: str | None, name: str | None = None) -> list[Listing]:
    """All that plugins list of one kind, or those of them that go by `name` or `plugin/name`."""
    return registry().listings(kind, name)


def hooks() -> Any:
    """Every hook, to call as in `hooks().equifinal_NAME(argument=value)`, which gives a list."""
    return registry().hooks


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


class _Broken(Exception):
    """Holds a plugin's name, and why it cannot be used."""


@contextmanager
def _fault_of(plugin: str) -> Iterator[None]:
    try:
        yield
    except (PluginError, pluggy.PluginValidationError) as error:
        raise _Broken(plugin, " ".join(str(error).split())) from error
    except (Exception, SystemExit) as error:
        raise _Broken(plugin, f"it raised {explain(error)}") from error


def _connect(
    points: Mapping[str, importlib.metadata.EntryPoint],
) -> tuple[Any, dict[str, str], dict[str, tuple[Listing, ...]]]:
    """All hooks are declared before any is implemented, so the plugins may come in any order."""
    manager, plurals, listed = pluggy.PluginManager(PROJECT), dict[str, str](), {}
    _declare(manager, Hooks, plurals)
    for name, point in points.items():
        with _fault_of(name):
            module = point.load()
            _check_needs(module, points)
            for holder in (module, *filter(inspect.isclass, vars(module).values())):
                _declare(manager, holder, plurals)
    for name, point in points.items():
        with _fault_of(name):
            module = point.load()
            manager.register(module, name)
            _check_hook_names(manager, module)
            listed[name] = tuple(_listings(manager, name, plurals))
    return manager.hook, plurals, listed


def _check_needs(module: object, available: Iterable[str]) -> None:
    wanted = getattr(module, "EQUIFINAL_CONTRACT", CONTRACT)
    if wanted != CONTRACT:
        raise PluginError(f"it was written for contract {wanted!r}, and this host has {CONTRACT}.")
    required = getattr(module, "EQUIFINAL_REQUIRES", ())
    for name in [required] if isinstance(required, str) else required:
        if _plain(name) not in map(_plain, available):
            advice = f" {how_to_install(name)}" if name in FIRST_PARTY else ""
            raise PluginError(
                f'it requires the plugin "{name}", which is absent or disabled.{advice}'
            )


def _is_hookspec(member: object) -> bool:
    return inspect.isfunction(member) and hasattr(member, "lists")


def _declare(manager: pluggy.PluginManager, holder: Any, plurals: dict[str, str]) -> None:
    """Add the hooks that a module or a class declares."""
    specs = {name: x for name, x in vars(holder).items() if _is_hookspec(x)}
    for name, spec in specs.items():
        if not name.startswith(f"{PROJECT}_"):
            raise PluginError(f'it declares "{name}", but a hook\'s name begins with "{PROJECT}_".')
        if hasattr(manager.hook, name) or spec.lists in plurals:
            raise PluginError(
                f'the hook "{name}", or one that lists the same, is declared already.'
            )
        if spec.lists:
            plurals[spec.lists] = name.removeprefix(f"{PROJECT}_")
    if specs:
        manager.add_hookspecs(holder)


def _check_hook_names(manager: pluggy.PluginManager, module: Any) -> None:
    """A hook may be unknown if it is marked as optional, or if a plugin of ours declares it."""
    declared = [name for name, caller in vars(manager.hook).items() if caller.has_spec()]
    marks = {name: manager.parse_hookimpl_opts(module, name) for name in dir(module)}
    for name, mark in marks.items():
        member = getattr(module, name)
        if mark or (name.startswith(f"{PROJECT}_") and callable(member)):
            if not (name in declared or provider("hook", name) or (mark and mark["optionalhook"])):
                advice = "If it is this plugin's own, declare it as a method of a class."
                advice = f"{did_you_mean(name, declared)} {advice}"
                raise PluginError(f'there is no hook "{name}". {advice}')
            if not mark and not _is_hookspec(member):
                raise PluginError(f"{name} lacks the decorator @equifinal.hookimpl.")
    holders = (getattr(manager.hook, name).spec.namespace for name in declared)
    if not any(marks.values()) and module not in map(inspect.getmodule, holders):
        raise PluginError(f"it implements none of the hooks {quoted(declared, 30)}.")


def _listings(
    manager: pluggy.PluginManager, plugin: str, plurals: Mapping[str, str]
) -> Iterator[Listing]:
    for kind, plural in plurals.items():
        hook = getattr(manager.hook, f"{PROJECT}_{plural}")
        for listed in (x.function() for x in hook.get_hookimpls() if x.plugin_name == plugin):
            _check_listed(hook.name, listed)
            yield from (Listing(kind, name, path, plugin) for name, path in listed.items())


def _check_listed(hook: str, listed: object) -> None:
    if not isinstance(listed, Mapping) or not all(
        isinstance(name, str) and isinstance(path, str) and ":" in path
        for name, path in listed.items()
    ):
        raise PluginError(f'{hook} must return {{"name": "module:Object"}}, not {listed!r:.200}.')
    for name in listed:
        if not name.strip() or ":" in name or "/" in name:
            raise PluginError(f'{hook} lists "{name}"; a name has no ":" or "/", and is not empty.')
        same = [other for other in listed if _plain(other) == _plain(name)]
        if len(same) > 1:
            raise PluginError(f"{hook} lists {quoted(same)}, which count as one name.")
