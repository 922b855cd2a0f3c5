"""Programs written against a release keep working. Never regenerate the samples; add one for each new release."""

import inspect
import json
import pkgutil

import pytest

from tests import seeded, surface

RELEASED = json.loads((seeded.SAMPLES / "surface_0_1.json").read_text())
SEEDED = json.loads((seeded.SAMPLES / "seeded_0_1.json").read_text())
# Caches of the coach's own, which no page named.
NEVER_MEANT = {f"coach:Model.{name}" for name in ("backup", "chain", "latest_plan")}


def accepts(function, released):
    """Whether every call that the `released` arguments allowed binds to the same names now."""
    old, new = released.split(), surface.arguments(function)

    def positional(names):
        ends = [index for index, name in enumerate(names) if name.startswith("*")]
        return [name.rstrip("=") for name in names[: min(ends, default=None)]]

    keeps_order = positional(new)[: len(positional(old))] == positional(old)
    keeps_names = all(name in new or f"{name}=" in new for name in old if name != "*")
    needs_no_more = all(name in old for name in new if not name.endswith("=") and not name.startswith("*"))
    return keeps_order and keeps_names and needs_no_more


def test_accepts_tells_a_break_from_an_addition():
    assert accepts(lambda a, b=0, c=0, *, d=0, e=0: None, "a b= * d=")
    for broken in (lambda b, a=0: None), (lambda a, b: None), (lambda a, c=0, b=0: None), (lambda a, b=0, *, c: None):
        assert not accepts(broken, "a b=")


def test_released_names_take_their_released_arguments():
    current, broken = surface.calls(), []
    for name, released in RELEASED["calls"].items():
        if name not in NEVER_MEANT and not (
            name in current and (released is None or accepts(pkgutil.resolve_name(name), released))
        ):
            broken.append(f"{name}({released}) is now {current.get(name, 'gone')}")
    assert not broken


def test_released_commands_and_envs_remain():
    current = surface.commands()
    for command, released in RELEASED["commands"].items():
        assert set(released.split()) <= set(current[command].split()), command
    assert set(RELEASED["gymnasium"]) <= set(surface.gymnasium_ids())


@pytest.mark.parametrize("name", SEEDED)
def test_seeded_results_are_those_of_the_release(name):
    assert seeded.results(name) == pytest.approx(SEEDED[name], abs=1e-6)


def test_everything_public_has_a_docstring():
    bare = []
    for name in surface.public_names():
        value = pkgutil.resolve_name(name)
        if surface.is_ours(value) and callable(value):
            inner = [member for member, _ in surface.members(value)] if inspect.isclass(value) else []
            bare += [name] * (not inspect.getdoc(value))
            bare += [f"{name}.{member}" for member in inner if not inspect.getdoc(getattr(value, member))]
    assert not bare
