"""No package uses another's private names. Ruff checks `other._name`, and import-linter checks private modules."""

import ast
import importlib

from tests.support import ROOT

PACKAGES = ("teamenvs", "agents", "coach")
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for package in PACKAGES
    for path in sorted(ROOT.glob(f"{package}/**/*.py"))
}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_no_module_imports_a_private_name():
    imports = [
        (name, each) for name, tree in SOURCES.items() for each in ast.walk(tree) if type(each) is ast.ImportFrom
    ]
    assert not [(module, alias.name) for module, each in imports for alias in each.names if is_private(alias.name)]


def private_members(definition):
    """Those that a class's body defines, or reaches through `self`."""
    attributes = [each for each in ast.walk(definition) if type(each) is ast.Attribute]
    names = {each.attr for each in attributes if ast.unparse(each.value) == "self"}
    for each in definition.body:
        targets = getattr(each, "targets", [getattr(each, "target", each)])
        names |= {getattr(target, "id", getattr(target, "name", "")) for target in targets}
    return set(filter(is_private, names))


def test_no_class_uses_a_private_member_of_a_base_in_another_package():
    members = {
        getattr(importlib.import_module(module), each.name): private_members(each)
        for module, tree in SOURCES.items()
        for each in tree.body
        if type(each) is ast.ClassDef and module != "teamenvs.benchmarl"  # It has an environment of its own.
    }
    pairs = [
        (cls, base)
        for cls in members
        for base in cls.__mro__
        if base in members and base.__module__.partition(".")[0] != cls.__module__.partition(".")[0]
    ]
    assert pairs
    assert not {cls.__name__: shared for cls, base in pairs if (shared := members[cls] & members[base])}
