"""What MkDocs adds to the manual: the README and the changelog, the API reference, and the source that it links to."""

import importlib
import pkgutil
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
PACKAGES = ("teamenvs", "agents", "coach")
FROM_ROOT = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
_LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")


def on_files(files, config):
    pages = {page: (ROOT / path).read_text(encoding="utf-8") for page, path in FROM_ROOT.items()}
    pages |= {f"api/{package}.md": _reference(package) for package in PACKAGES}
    texts = {file.src_uri: file.content_string for file in files.documentation_pages()} | pages
    for page, text in texts.items():
        for path in (_from_root(page, link) for link in _LINK.findall(text)):
            if _in_site(path).startswith("source/"):
                pages[_in_site(path)] = _listing(path)
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown, page, **_):
    name = page.file.src_uri
    if name.startswith("source/"):
        return markdown
    return _LINK.sub(lambda link: posixpath.relpath(_in_site(_from_root(name, link[0])), Path(name).parent), markdown)


def _from_root(page, link):
    """Pages link as they lie in the repository."""
    return posixpath.normpath(link if page in FROM_ROOT else posixpath.join("docs", posixpath.dirname(page), link))


def _in_site(path):
    for page, source in FROM_ROOT.items():
        if path == source:
            return page
    return path.removeprefix("docs/") if path.startswith("docs/") else f"source/{path}.md"


def _listing(path):
    target = ROOT / path
    files = sorted(each for each in target.iterdir() if each.is_file()) if target.is_dir() else [target]
    return "\n".join(
        f"# {file.relative_to(ROOT).as_posix()}\n\n````{file.suffix[1:]}\n{file.read_text(encoding='utf-8')}\n````\n"
        for file in files
    )


def _reference(package):
    """Every module with an `__all__` is public, and so is all that it lists."""
    inner = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    sections = [f"# {package}\n"]
    for name in package, *(each.name for each in inner if "._" not in each.name):
        if name == "teamenvs.benchmarl":  # It cannot be imported beside the TorchRL that we develop with.
            sections.append(f"::: {name}\n")
        elif public := getattr(importlib.import_module(name), "__all__", None):
            sections.append(f"::: {name}\n    options:\n      members: {[*public]}\n      inherited_members: false\n")
    return "\n".join(sections)
