from contextlib import ExitStack

import pytest

from coach.cli import main
from coach.web.opening import open_study
from tests.coach.web.browsing import chromium
from tests.coach.web.participants import write_study


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def serve():
    """Opens study files, and closes their databases afterwards."""
    with ExitStack() as stack:

        def serve(path):
            site = open_study(path)
            stack.callback(site.store.close)
            return site

        yield serve


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        with pytest.raises(SystemExit) as ending:
            main(command.split())
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def collection(tmp_path, serve):
    return serve(write_study(tmp_path, "collection", 'task = "yard.toml"\ntutorial = false\ntrials = 2'))


@pytest.fixture
def trial(tmp_path, serve):
    """Its coach advises before every step."""
    task = 'task = "yard.toml"\ntutorial = false\npractice = 0\ntrials = 2\nstrategy = "always"'
    return serve(write_study(tmp_path, "trial", task))
