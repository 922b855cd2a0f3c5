import sys

import pytest

from coach.experiments import Scenario, Training

TINY = """
family = "hauling"
name = "tiny"
carriers = 2
horizon = 40
map = '''
A..#..B
..0T1..
.......
'''
"""


@pytest.fixture
def tiny(tmp_path):
    """A scenario that takes a few hundredths of a second a cell."""
    layout = tmp_path / "tiny.toml"
    layout.write_text(TINY)
    return Scenario("tiny", str(layout), cost=1.0, training=Training(episodes=60), episodes=60, seeds=(0, 1, 2))


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Write modules in the working folder, as a user would. Each call stands for a new run of the command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def forget():
        sys.path_importer_cache.pop(str(tmp_path), None)
        for name in written:
            sys.modules.pop(name, None)

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        written.add(name)
        forget()

    yield write
    forget()
