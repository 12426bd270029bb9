"""The host alone, and each plugin with only what it declares."""

import re
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLUGINS = sorted(x.parents[2].name for x in ROOT.glob("plugins/*/src/*/plugin.py"))

IMPORT_EVERY_MODULE = """
import importlib, os, pkgutil, sys
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
    if not module.name.endswith("__main__") and (".windows_" not in module.name or os.name == "nt"):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:  # Only the report imports a plugin's sections.
            assert error.name in ("equifinal_report", "matplotlib"), error
            assert ".report" in module.name or module.name.endswith(("sections", "figures")), module
for name in package.__all__:
    getattr(package, name)
"""


def test_the_host_alone_starts_and_says_what_to_install(with_plugins):
    host = with_plugins()
    assert "new-plugin" in host.run("equifinal", "--help")
    assert "Not installed: " in host.run("equifinal", "plugins")
    assert "pip install ./plugins/hydro" in host.run("equifinal", "demo", statuses=[2])
    assert "pip install ./plugins/fit" in host.run("equifinal", "fit", statuses=[2])
    host.run("python", "-c", IMPORT_EVERY_MODULE, "equifinal")


def test_the_kit_needs_no_pytest(with_plugins):
    host = with_plugins()
    assert "No module named" in host.run("python", "-c", "import pytest", statuses=[1])
    assert 'model "python"' in host.run("equifinal", "check")
    assert not list(host.folder.iterdir())


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_works_with_only_what_it_declares(plugin, with_plugins):
    environment = with_plugins(plugin)
    environment.run("python", "-c", IMPORT_EVERY_MODULE, f"equifinal_{plugin}")
    environment.run("equifinal", "check", plugin)
    listed = environment.run("equifinal", "plugins")
    (own,) = re.findall(rf"^{plugin} .*\n((?: .*\n)*)", listed, re.MULTILINE)
    for example in "".join(re.findall(r"examples: (.*)", own)).replace(",", " ").split():
        # A demo may use another plugin, but must then say which. Some show a rejection.
        printed = environment.run("equifinal", "demo", example, statuses=[0, 2, 3])
        assert "Error:" not in printed or "pip install ./plugins/" in printed, printed


def test_every_wheel_holds_the_licence(checkout, wheel):
    for folder in checkout, checkout / "framework", *checkout.glob("plugins/*/"):
        with zipfile.ZipFile(wheel(folder)) as archive:
            files = {Path(name).name: name for name in archive.namelist() if ".dist-info/" in name}
            assert b"\nLicense-Expression: MIT\n" in archive.read(files["METADATA"]), folder
            assert archive.read(files["LICENSE"]) == (checkout / "framework/LICENSE").read_bytes()
