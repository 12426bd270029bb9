"""Assignments that hold all at once, as SBML's do, turned into lines that run in order."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from equifinal import InputError

from .names import TIME, Names, names_in, with_names, written


class Assignments:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.formulas: dict[str, str] = {}
        self.comments: dict[str, str] = {}

    def needed_for(self, wanted: Iterable[str], known: Iterable[str] = ()) -> Iterator[str]:
        """Those names and all that they rest on, short of the `known`, each after what it reads."""
        done, path, waiting = set(known), {"": 0}, [iter(wanted)]
        while waiting:
            name = next(waiting[-1], None)
            if name is None:
                waiting.pop()
                done.add(name := path.popitem()[0])
                yield from [name] if name else []
            elif name in path:
                circle = " -> ".join([*list(path)[path[name] :], name])
                raise InputError(f"these values rest on each other in a circle: {circle}.")
            elif name not in done:
                path[name] = len(path)
                waiting.append(iter(names_in(self.formulas.get(name, ""))))

    def at_instant(
        self, values: Mapping[str, str], suffix: str, constants: Iterable[str]
    ) -> Callable[[str], str]:
        """A way to rewrite expressions for an instant at which some names have other `values`.

        An assigned name that rests on those gains a copy for that instant, with the `suffix`.
        """
        known, copies = {*values, *constants}, dict(values)

        def rewritten(text: str) -> str:
            for name in list(self.needed_for(names_in(text), known)):
                known.add(name)
                formula = self.formulas.get(name, "")
                if (changed := with_names(formula, copies.get)) != formula:
                    copies[name] = self.copy_of(name, suffix)
                    self.formulas[copies[name]] = changed
            return with_names(text, copies.get)

        return rewritten

    def copy_of(self, name: str, suffix: str) -> str:
        stem = name.replace("/", "_").replace("[", "").replace("]", "_concentration")
        return self.names.new(f"{stem}_{suffix}")

    def lines(self, groups: Iterable[Iterable[str]]) -> str:
        """A paragraph for each group of names, with whatever else it is the first to need."""
        done, paragraphs = {TIME}, []
        for group in groups:
            done.update(names := list(self.needed_for(group, done)))
            paragraphs.append("".join(self._line(x) for x in names if x in self.formulas))
        return "\n".join(filter(None, paragraphs))

    def _line(self, name: str) -> str:
        target = name if name.endswith("/dt") else written(name)
        comment = f"  # {self.comments[name]}" if name in self.comments else ""
        return f"{target} = {self.formulas[name]}{comment}\n"
