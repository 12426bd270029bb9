"""A kernel on disk is used only if it is whole, and was made from the source as it now stands."""

import importlib
import subprocess
import sys
import tempfile

import numba
import pytest
from numba.core import event

from equifinal_kernels import cache_folder, read_cached, write_cached

KERNEL = """
from equifinal_kernels import kernel
from .parts import OFFSET, scaled

@kernel()
def compute(x):
    return scaled(x) + OFFSET
"""
PARTS = """
from equifinal_kernels import part

OFFSET = {offset}

@part()
def scaled(x):
    return {factor} * x
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("EQUIFINAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "upgraded").mkdir()
    (tmp_path / "upgraded/__init__.py").write_text(KERNEL)

    def write(factor=2, offset=1):
        (tmp_path / "upgraded/parts.py").write_text(PARTS.format(factor=factor, offset=offset))

    write()
    return write


def imported():
    """The kernel, as a new process finds it."""
    importlib.import_module("equifinal_kernels.compiling")._first_source_digest.cache_clear()
    for name in "upgraded", "upgraded.parts":
        sys.modules.pop(name, None)
    return importlib.import_module("upgraded").compute


def run(compute, x):
    with event.install_recorder("numba:compile") as compilations:
        return compute(x), "compiled" if compilations.buffer else "loaded"


def test_a_second_process_compiles_nothing_for_either_type(install):
    first = imported()
    assert (run(first, 10), run(first, 0.25)) == ((21, "compiled"), (1.5, "compiled"))
    second = imported()
    assert (run(second, 0.25), run(second, 10)) == ((1.5, "loaded"), (21, "loaded"))


@pytest.mark.parametrize(("change", "expected"), [({"factor": 3}, 31), ({"offset": 5}, 25)])
def test_a_changed_function_or_constant_in_another_file_counts(install, change, expected):
    assert imported()(10) == 21
    install(**change)
    assert imported()(10) == expected


def test_a_process_that_outlives_an_upgrade_leaves_no_old_code_behind(install):
    old = imported()
    install(factor=3)
    assert old(10) == 21
    assert imported()(10) == 31


def test_a_damaged_kernel_is_compiled_again_and_mended(install):
    imported()(10)
    (path,) = cache_folder().iterdir()
    stored = bytearray(path.read_bytes())
    stored[stored.index(b"\x7fELF" if sys.platform == "linux" else b"compute") + 80] ^= 1
    path.write_bytes(stored)
    assert run(imported(), 10) == (21, "compiled")
    assert run(imported(), 10) == (21, "loaded")


def test_processes_that_race_with_other_types_leave_sound_code(install, tmp_path):
    script = "from upgraded import compute; compute({})"
    racing = [
        subprocess.Popen([sys.executable, "-Bc", script.format(x)], cwd=tmp_path) for x in (1, 0.5)
    ]
    assert [process.wait() for process in racing] == [0, 0]
    after = imported()
    assert (run(after, 0.25), run(after, 10)) == ((1.5, "loaded"), (21, "loaded"))


def test_the_users_own_settings_of_numbas_cache_are_neither_used_nor_lost(install, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "InTreeCacheLocator")
    assert imported()(10) == 21
    install(factor=3)
    assert imported()(10) == 31
    assert numba.config.CACHE_LOCATOR_CLASSES == "InTreeCacheLocator"


@pytest.mark.parametrize("folder", ["{}/upgraded/parts.py/cache", "~no-such-user/cache"])
def test_no_folder_need_be_writable(install, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("EQUIFINAL_CACHE", folder.format(tmp_path))
    assert imported()(10) == 21
    monkeypatch.setattr(tempfile, "tempdir", folder.format(tmp_path))
    assert imported()(10) == 21
    assert not (tmp_path / "upgraded/__pycache__").exists()


def test_sound_code_under_another_name_is_not_used(install):
    write_cached("one", b"first")
    (first,) = cache_folder().iterdir()
    write_cached("two", b"second")
    (second,) = set(cache_folder().iterdir()) - {first}
    second.write_bytes(first.read_bytes())
    assert (read_cached("one"), read_cached("two")) == (b"first", None)
