"""Telling from their records whether two studies are the same."""

import json
from collections.abc import Mapping
from pathlib import PureWindowsPath as Path  # It parts the paths of any system.
from typing import Any

import attrs

from .._components import CONTRACTS
from .._errors import InputError
from .._options import options_of
from .._registry import listings
from .checksums import digest


@attrs.frozen
class Identity:
    fingerprint: str
    """Of all that decides the runs' values."""
    runs: int
    """How many the sampler may make, if more of them may begin with the same; otherwise 0."""
    limits: str
    """The options that can only decide whether a run fails."""
    plugins: Mapping[str, str]
    """The version of each that the study uses."""

    def continues(self, earlier: "Identity") -> bool:
        same_plugins = self.plugins.items() <= earlier.plugins.items()
        return (
            earlier.fingerprint == self.fingerprint and earlier.runs <= self.runs and same_plugins
        )


def identity(record: Mapping[str, Any]) -> Identity:
    study, runs = comparable(record), 0
    if record["target"]["extensible"] or record["target"]["targeted"]:
        runs = record["study"]["sampler"].get("runs") or 0
        study["sampler"].pop("runs", None)
    checksums = record["checksums"]
    code = [x for kind in ("models", "other", "folders") for x in checksums.get(kind, {}).values()]
    origin = record.get("origin")
    fingerprint = digest(json.dumps([study, checksums["data"], code, origin]).encode())
    return Identity(fingerprint, runs, json.dumps(record.get("limits")), _plugins(record))


def comparable(record: Mapping[str, Any]) -> dict[str, Any]:
    """The recorded study without its limits and folders, since files count by their content, and
    without its components' defaults, so that a record from before an option equals one after."""
    text = json.dumps(record["study"])
    for name, checksum in _checksums(record).items():
        text = text.replace(json.dumps(name), json.dumps(Path(name).name if checksum else ""))
    limits = record.get("limits", ())

    def essential(keys: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(name := keys.get("use"), str):
            return keys | dict.fromkeys(keys.keys() & {"file"})
        defaults = _defaults(name)
        given = {key: keys[key] for key in keys if key not in limits}
        given = {key: x for key, x in given.items() if (key, json.dumps(x)) not in defaults}
        # A name gains its plugin's when another plugin, which the study may not use, claims it too.
        return given | {"use": name if ":" in name else name.rpartition("/")[2]}

    study = json.loads(text, object_hook=essential)
    study.pop("repeat_tolerance", None)
    return study


def _defaults(name: str) -> set[tuple[str, str]]:
    """Each option of the components of this name, with its default as JSON."""
    found = [listing.load() for listing in listings(None, name) if listing.kind in CONTRACTS]
    options = [x for each in found if isinstance(each, type) for x in options_of(each).values()]
    return {(option.name, json.dumps(option.default, default=repr)) for option in options}


def check_same_draws(earlier: Mapping[str, Any], record: Mapping[str, Any], target: bool) -> None:
    """Refuse a change to anything that the draws came from, which may include their `target`."""
    before, after = comparable(earlier), comparable(record)
    keys = ["model", "structures", "parameters", "constraints", "sampler", "seed"]
    if target:
        tables = [key for key, section in (*before.items(), *after.items()) if _is_table(section)]
        keys += [*tables, "measures", "criteria", "likelihood"]
    for key in keys:
        if (before.get(key) or None) != (after.get(key) or None):
            raise InputError(
                f'"{key}" differs from that of the result, whose draws came from it. '
                "Only a new run can change it."
            )
    if [*earlier["checksums"]["models"].values()] != [*record["checksums"]["models"].values()]:
        raise InputError(
            "the model's code or files have changed since the result was made. Restore them, or "
            "run the study again."
        )


def _is_table(section: Any) -> bool:
    first = section[0] if isinstance(section, list) and section else section
    return isinstance(first, dict) and "file" in first and "use" not in first


def differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """What differs between two records, in words."""

    def facts(record: Mapping[str, Any]) -> dict[str, Any]:
        return {
            **{f"`{key}`": value for key, value in comparable(record).items()},
            **{f"`{key}`": values for key, values in record.get("limits", {}).items()},
            "the data": record["checksums"]["data"],
            **{f'"{Path(name).name}"': checksum for name, checksum in _checksums(record).items()},
            **{f'"{Path(x).name}"': y for x, y in record["checksums"].get("folders", {}).items()},
        }

    old, new, before = facts(one), facts(other), _plugins(one)
    found = [name for name in old | new if old.get(name) != new.get(name)]
    for name, version in _plugins(other).items():
        if name not in before:
            found.append(f'using the plugin "{name}"')
        elif before[name] != version:
            found.append(f'the plugin "{name}" (version {before[name]}, now {version})')
    return found


def _plugins(record: Mapping[str, Any]) -> dict[str, str]:
    versions = record["versions"]
    return {name: versions[name] for name in record.get("plugins", versions)}


def _checksums(record: Mapping[str, Any]) -> dict[str, str]:
    """Of code and files."""
    return {**record["checksums"]["models"], **record["checksums"]["other"]}
