"""The public surface as data. To pin a release, run this file in its checkout: it prints the JSON."""

import importlib
import inspect
import json
import pkgutil

import gymnasium
import typer

from coach.cli.app import COMMANDS, make_app

PACKAGES = ("teamenvs", "agents", "coach")
# Named in the manual, but in no __all__.
DOCUMENTED = ("teamenvs.single_agent:SingleAgentEnv", "teamenvs.single_agent:SingleAgentVectorEnv")


def arguments(function):
    """Each as `name`, with `=` if it is optional. Those after `*` are keyword-only."""
    found = []
    for each in inspect.signature(function).parameters.values():
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        if each.kind == each.KEYWORD_ONLY and not any(name.startswith("*") for name in found):
            found.append("*")
        found.append(stars + each.name + "=" * (each.default is not each.empty))
    return found


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] in PACKAGES


def public_names():
    """Yield `module:name` for everything in an `__all__`."""
    for package in PACKAGES:
        inner = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
        for module in package, *(each.name for each in inner if "._" not in each.name):
            yield from (f"{module}:{name}" for name in getattr(importlib.import_module(module), "__all__", ()))
    yield from DOCUMENTED


def members(cls):
    """Yield the name of each public method and property that we wrote, and its function."""
    for name in dir(cls):
        value = inspect.getattr_static(cls, name)
        function = getattr(value, "fget", None) or getattr(value, "func", None) or getattr(value, "__func__", value)
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            yield name, function


def calls():
    """Each public name, with its arguments if it can be called."""
    found = {}
    for name in public_names():
        value = pkgutil.resolve_name(name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        found[name] = " ".join(arguments(value)) if callable(value) and is_ours(value) and not is_error else None
        for member, _ in members(value) if inspect.isclass(value) else ():
            attribute = getattr(value, member)
            found[f"{name}.{member}"] = " ".join(arguments(attribute)) if callable(attribute) else None
    return found


def commands(command=None, path="teamcoach"):
    """Each command, with its arguments in order and its flags."""
    command = command or typer.main.get_command(make_app(COMMANDS))
    found = {path: " ".join(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


def gymnasium_ids():
    importlib.import_module("coach.gym")
    return sorted(name for name in gymnasium.registry if name.partition("/")[0] in PACKAGES)


if __name__ == "__main__":
    print(json.dumps({"calls": calls(), "commands": commands(), "gymnasium": gymnasium_ids()}, indent=0))
