"""Every example in the manual runs, a page at a time, in an empty folder.

A fenced block with `title="FILE"` is written to that file. Other `python` blocks run in one
namespace, and in `console` blocks each `$ equifinal` line must end with status 0, or with the one
that a comment `# status N` gives. `$ pip install ./FOLDER` makes a plugin that the page
wrote available.
"""

import re
import shlex
import sys
import tomllib
import types
from pathlib import Path

import pytest

from equifinal._registry import registry

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("plugins/*/README.md")),
]
WITH_REPORTS = ("README.md", "plugins/report/README.md")
WITH_REPORTS += ("docs/report.md", "docs/glue.md", "docs/petab.md", "docs/whole-study.md")
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def examples(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("python", "console")]


def label(page):
    return page.relative_to(ROOT).as_posix()


def install(folder, monkeypatch, request):
    """Makes a plugin's folder look installed."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    points = "".join(f"{x} = {y}\n" for x, y in project["entry-points"]["equifinal"].items())
    (metadata := folder / f"{project['name']}-1.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[equifinal]\n{points}")
    monkeypatch.syspath_prepend(folder)
    registry.cache_clear()
    request.addfinalizer(registry.cache_clear)


def case(page):
    slow = label(page) != "README.md"
    return pytest.param(page, id=label(page), marks=[pytest.mark.slow] * slow)


@pytest.mark.parametrize("page", list(map(case, filter(examples, PAGES))))
def test_the_examples_run(page, tmp_path, monkeypatch, command, request):
    if label(page) not in WITH_REPORTS:
        request.getfixturevalue("no_reports")
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", script)
    for language, title, text in examples(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, label(page), "exec"), vars(script))
        else:
            for folder in re.findall(r"^\$ pip install \./(\S+)$", text, re.MULTILINE):
                install(Path(folder).resolve(), monkeypatch, request)
            for line in re.findall(r"^\$ equifinal (.*)", text.replace("\\\n", " "), re.MULTILINE):
                status, printed = command(*shlex.split(line, comments=True))
                assert status == int(line.partition("# status ")[2][:1] or 0), f"{line}\n{printed}"


def test_the_reference_is_as_the_definitions_give_it(command):
    written = (ROOT / "docs/reference.md").read_text("utf-8")
    assert command("describe", "--all") == (0, written), "equifinal describe --all > reference.md"


def test_the_choice_of_a_sampler_has_every_sampler():
    named = re.findall(r"`([\w-]+)`", (ROOT / "docs/which-sampler.md").read_text("utf-8"))
    samplers = {listing.name for listing in registry().listings("sampler")}
    assert samplers and samplers <= set(named)


def test_every_link_leads_to_a_file():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(
            r"\]\((?!https?:|#)([^)#\s]+)", BLOCK.sub("", page.read_text("utf-8"))
        )
    ]
    assert links
    assert not [(label(page), link) for page, link in links if not (page.parent / link).exists()]
