"""MkDocs hooks that lay the site out as the repository is, so that the same links work in both."""

import logging
import re
import runpy
from pathlib import Path

import griffe
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[2]
SOURCES = [ROOT / "framework/src", *sorted(ROOT.glob("plugins/*/src"))]
PACKAGES = [init.parent.name for source in SOURCES for init in source.glob("*/__init__.py")]
MODULES = [PACKAGES[0], "equifinal.cli", "equifinal.testing", *PACKAGES[1:]]
FIRST_PARTY = runpy.run_path(str(SOURCES[0] / "equifinal/_first_party.py"))["FIRST_PARTY"]
FROM_PLUGINS = {
    name: f"equifinal_{plugin}"
    for plugin, kinds in FIRST_PARTY.items()
    for name in kinds.get("name", "").split()
}
LINK = re.compile(r"\[([^\]]+)\]\(([^)]+\.md)\)")
FENCED = re.compile(r"(^```.*?^```$)", re.MULTILINE | re.DOTALL)
NAME = re.compile(r"`(?!equifinal)(\w+)`(?=, | \|)")
REMOTE = re.compile(r'<(?:\w+ [^>]*\bsrc|link [^>]*\bhref)="((?:https?:)?//[^"]+)')

log = logging.getLogger("mkdocs.hooks.pages")


def navigation():
    """The README's list of pages: a section for each heading, and within it one for each row."""
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual\n")[2]
    sections = [{"Overview": "README.md"}]
    for section in manual.split("\n### ")[1:]:
        heading, *lines = section.splitlines()
        entries = []
        for line in lines:
            pages = [{text[0].upper() + text[1:]: path} for text, path in LINK.findall(line)]
            if "(docs/api.md)" in line:
                pages += [{module: f"docs/api/{module}.md"} for module in MODULES]
            is_row = pages and line.startswith("|")
            entries += [{line.split("|")[1].strip(): pages}] if is_row else pages
        sections.append({heading: entries})
    return sections


def public_members(module):
    """What a package's stub imports, or what a plain module defines."""
    members = (x for name, x in module.members.items() if not name.startswith("_"))
    if module.is_package or module.is_subpackage:
        stub = module.filepath.with_suffix(".pyi")
        names = re.findall(r" as (\w+)$", stub.read_text("utf-8"), re.M) if stub.exists() else []
        return [x for x in members if x.name in names]
    return [x for x in members if not x.is_alias and x.name != "TYPE_CHECKING"]


def api_pages():
    """The Markdown of each module's page. The names that `api.md` lists stand first."""
    loader = griffe.GriffeLoader(search_paths=SOURCES, allow_inspection=False)
    for package in PACKAGES:
        loader.load(package)
    members = {name: public_members(loader.modules_collection[name]) for name in MODULES}
    public = {x.canonical_path for each in members.values() for x in each}
    main = NAME.findall((ROOT / "docs/api.md").read_text("utf-8"))
    for name in MODULES:
        parts = [f"# {name}", loader.modules_collection[name].docstring.value]
        if name == "equifinal":
            parts[1:] = [f"From plugins: {', '.join(map(linked, FROM_PLUGINS))}."]
        order = [*main, *sorted((x.name for x in members[name]), key=str.lower)]
        for member in sorted(members[name], key=lambda x: order.index(x.name)):
            if not (member.docstring or member.is_attribute):
                log.warning(f"{name}.{member.name} is public, and has no docstring.")
            # What comes from a private base class is documented nowhere else.
            inherited = [
                key
                for key, x in (member.inherited_members if member.is_class else {}).items()
                if not key.startswith("_") and x.final_target.parent.path not in public
            ]
            parts.append(f"::: {name}.{member.name}\n    options:")
            parts[-1] += f"\n      inherited_members: {inherited}"
        yield name, "\n\n".join(parts)


def linked(name):
    """A link to the entry for `equifinal.NAME`."""
    return f"[`{name}`][{FROM_PLUGINS.get(name, 'equifinal')}.{name}]"


@event_priority(100)  # Before mkdocstrings reads its settings.
def on_config(config):
    config.nav = navigation()
    handler = config.plugins["mkdocstrings"].config.handlers["python"]
    handler["paths"] = list(map(str, SOURCES))
    handler["options"]["preload_modules"] = PACKAGES


def on_files(files, config):
    own = [file for file in files if file.src_dir == config.docs_dir]
    for file in own:
        files.remove(file)
    paths = [Path(file.abs_src_path) for file in own if not file.inclusion.is_excluded()]
    for path in ROOT / "README.md", *paths:
        files.append(File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, False))
    for path in ROOT.glob("plugins/*/README.md"):  # Most only point to the manual.
        uri, level = path.relative_to(ROOT).as_posix(), InclusionLevel.NOT_IN_NAV
        files.append(File(uri, str(ROOT), config.site_dir, False, inclusion=level))
    for name, text in api_pages():
        files.append(File.generated(config, f"docs/api/{name}.md", content=text))


def on_page_markdown(markdown, page, config, files):
    """Git hosts nest lists by two spaces, and need a table's pipes escaped even in code."""
    if page.file.src_uri == "docs/api.md":
        return NAME.sub(lambda found: linked(found[1]), markdown)
    parts = FENCED.split(markdown)
    for index in range(0, len(parts), 2):
        prose = re.sub(r"^  - ", "    - ", parts[index], flags=re.MULTILINE)
        parts[index] = re.sub(r"`[^`]+`", lambda code: code[0].replace(r"\|", "|"), prose)
    return "".join(parts)


def on_post_page(output, page, config):
    for address in REMOTE.findall(output):
        log.warning(f"{page.file.src_uri} loads {address} from another host.")
