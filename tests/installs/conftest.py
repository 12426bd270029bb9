"""Clean environments, made with pip and the package index: `python -m pytest tests/installs`.

Libraries are installed once, in a base that an environment sees through a .pth file. A base holds
exactly what the host, or the whole project, declares. Our own packages are always installed with
`--no-index`, so that none is ever looked up among strangers' packages.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def libraries(folder):
    return [need for need in project(folder)["dependencies"] if not need.startswith("equifinal")]


def call(*command, cwd=None, statuses=(0,), **variables):
    """What a command printed. It must end with one of `statuses`."""
    inherited = {key: x for key, x in os.environ.items() if not key.startswith("PYTHON")}
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=inherited | {"PYTHONUTF8": "1", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=900,
    )
    assert done.returncode in statuses, f"{done.args} ended with {done.returncode}:\n{done.stdout}"
    return done.stdout


class Environment:
    """A virtual environment, with an empty working folder outside the checkout."""

    def __init__(self, home, base=None, build_tools=None):
        venv.create(home / "venv", symlinks=os.name != "nt")
        self.scripts = home / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self.python = shutil.which("python", path=self.scripts)
        self.folder, self.cache, self.build_tools = home / "work", home / "cache", build_tools
        self.folder.mkdir()
        (own,) = home.glob("venv/**/site-packages")
        self.paths = [own, *(base.paths if base else ())]
        (own / "base.pth").write_text("".join(f"{path}\n" for path in self.paths[1:]))

    def _pip(self, *arguments):
        pip = sys.executable, "-m", "pip", "--python", self.python
        call(*pip, "install", "--quiet", "--no-compile", *arguments, cwd=self.folder)

    def install_libraries(self, needs):
        if needs:
            self._pip(*needs)
        return self

    def install_local(self, *sources):
        self._pip("--no-index", "--find-links", self.build_tools, *sources)
        return self

    def run(self, program, *arguments, statuses=(0,)):
        command = shutil.which(program, path=self.scripts), *arguments
        return call(*command, cwd=self.folder, statuses=statuses, EQUIFINAL_CACHE=str(self.cache))


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """The working tree, as a repository of its own, so that nothing is built in the real one."""
    copy = tmp_path_factory.mktemp("checkout") / "equifinal"
    copy.mkdir()
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]:
        call("git", *author, *command, cwd=copy)
    return copy


@pytest.fixture(scope="session")
def new_environment(tmp_path_factory):
    tools = tmp_path_factory.mktemp("build-tools")
    call(sys.executable, "-m", "pip", "download", "--dest", tools, "hatchling", "editables")
    return lambda base=None: Environment(tmp_path_factory.mktemp("environment"), base, tools)


@pytest.fixture(scope="session")
def wheel(new_environment, checkout, tmp_path_factory):
    """The wheel that `python -m build` makes of a folder, by way of its source distribution."""
    builder, made = new_environment().install_libraries(["build", "hatchling"]), {}

    def build(folder):
        if folder not in made:
            out = tmp_path_factory.mktemp("dist")
            builder.run("python", "-m", "build", "--no-isolation", "--outdir", out, folder)
            (made[folder],) = out.glob("*.whl")
        return made[folder]

    return build


@pytest.fixture(scope="session")
def host_libraries(new_environment, checkout):
    return new_environment().install_libraries(libraries(checkout / "framework"))


@pytest.fixture(scope="session")
def all_libraries(new_environment, host_libraries, checkout):
    return new_environment(host_libraries).install_libraries(libraries(checkout))


@pytest.fixture(scope="session")
def with_plugins(new_environment, host_libraries, checkout, wheel):
    """Makes an environment with the host, these plugins, and only what they declare."""

    def declared(name):
        folder = checkout / "plugins" / name
        needs = re.findall(r"^equifinal-([\w-]+)", "\n".join(project(folder)["dependencies"]), re.M)
        return {folder}.union(*map(declared, needs))

    def make(*names):
        parts = sorted(set().union(*map(declared, names)))
        environment = new_environment(host_libraries)
        environment.install_libraries([need for part in parts for need in libraries(part)])
        return environment.install_local(*map(wheel, [checkout / "framework", *parts]))

    return make
