import importlib
import inspect
import pkgutil

PACKAGES = ("teamenvs", "agents", "coach")


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] in PACKAGES


def public_values():
    """Yield the name and value of everything in an `__all__`, and of each method and property that we wrote for it."""
    for package in PACKAGES:
        inner = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
        names = [each.name for each in inner if "._" not in each.name and each.name != "teamenvs.benchmarl"]
        for module in map(importlib.import_module, [package, *names]):
            for name in getattr(module, "__all__", ()):
                yield name, (value := getattr(module, name))
                for member, found in inspect.getmembers(value) if inspect.isclass(value) else ():
                    function = getattr(found, "fget", None) or getattr(found, "func", found)
                    if not member.startswith("_") and inspect.isroutine(function) and is_ours(function):
                        yield f"{name}.{member}", found


def test_everything_public_has_a_docstring():
    ours = {name: value for name, value in public_values() if "." in name or (is_ours(value) and callable(value))}
    assert {"fit", "Episodes.from_arrays", "Episodes.lengths"} <= ours.keys()
    assert not [name for name, value in ours.items() if not inspect.getdoc(value)]
