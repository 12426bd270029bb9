"""Writing a new plugin: a package with a working component, its test, and a study."""

import importlib.resources
import keyword
import math
import random
import re
import string
from pathlib import Path

import attrs

from .._errors import InputError, did_you_mean
from .._first_party import FIRST_PARTY
from .._hooks import CONTRACT, PROJECT
from .._registry import registry

LONGEST_NAME = 40

# What the example study has in each section, unless the new component takes that place.
_SECTIONS = {
    "model": '[model]\nuse = "python"\nfunction = "model.py:decay"',
    "sampler": '[sampler]\nuse = "latin-hypercube"\nruns = 2000',
    "measure": '[[measures]]\nuse = "nse"',
    "criterion": '[[criteria]]\nuse = "threshold"\nmin = 0.5',
    "learner": "",
}
KINDS = tuple(_SECTIONS)


@attrs.frozen
class NewPlugin:
    name: str
    """Of the plugin and of its component: lower-case words, joined by hyphens."""
    kind: str

    @classmethod
    def called(cls, name: str, kind: str) -> "NewPlugin":
        if kind not in KINDS:
            raise InputError(f'there is no kind "{kind}". {did_you_mean(kind, KINDS)}', "--kind")
        plain = name.lower().replace("_", "-").removeprefix(f"{PROJECT}-")
        if len(plain) > LONGEST_NAME or not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", plain):
            raise InputError(
                f'"{name}" cannot name a package. Use up to {LONGEST_NAME} letters a-z, digits and '
                'single hyphens, with a letter first, as in "peak-error". --out chooses the folder.'
            )
        if plain in FIRST_PARTY or registry().plugin(plain):
            raise InputError(f'there is a plugin "{plain}" already. Choose another name.')
        for listing in registry().listings(kind, plain):
            raise InputError(
                f'the plugin "{listing.plugin}" has a {kind} "{plain}" already, and studies that '
                "use it would have to say which they mean. Choose another name."
            )
        return cls(plain, kind)

    @property
    def package(self) -> str:
        return f"{PROJECT}_{self.name.replace('-', '_')}"

    @property
    def source(self) -> str:
        """The file that holds the component."""
        return f"src/{self.package}/{self.kind}.py"

    def files(self) -> dict[str, str]:
        package = f"src/{self.package}"
        paths = ["README.md", "pyproject.toml", f"{package}/__init__.py", f"{package}/plugin.py"]
        paths += [self.source, "tests/test_contract.py", "example/study.toml"]
        templates = {path: Path(path).name for path in paths}
        if self.kind != "model":
            templates["example/model.py"] = "decay.py"
        filled = {path: self._filled(template) for path, template in templates.items()}
        return filled | {"example/data.csv": _generated_data()}

    def write(self, folder: Path) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError("this is no new or empty folder. Choose one with --out.", str(folder))
        for path, text in self.files().items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, "utf-8")

    def _filled(self, template: str) -> str:
        file = importlib.resources.files(__package__) / "templates" / f"{template}.template"
        class_name = self.name.title().replace("-", "")
        text = string.Template(file.read_text("utf-8")).substitute(
            name=self.name,
            kind=self.kind,
            plural=registry().plurals[self.kind],
            package=self.package,
            source=self.source,
            Class=class_name + self.kind.title() * keyword.iskeyword(class_name),
            contract=CONTRACT,
            libraries='"scikit-learn"' if self.kind == "learner" else '"attrs"',
            **{f"{kind}_section": self._section(kind) for kind in KINDS},
        )
        return text.rstrip() + "\n"

    def _section(self, kind: str) -> str:
        heading = f"[{kind}]" if kind in ("model", "sampler") else f"[[{registry().plurals[kind]}]]"
        return f'{heading}\nuse = "{self.name}"' if kind == self.kind else _SECTIONS[kind]


def _generated_data() -> str:
    rng = random.Random(1)
    rows = (f"{t},{10 * math.exp(-0.15 * t) + rng.gauss(0, 0.3):.3f}\n" for t in range(20))
    return "".join(["t,y\n", *rows])
