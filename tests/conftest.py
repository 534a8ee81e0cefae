import functools

import pytest

from support import Notes, Scripted, run_seatrial


def pytest_collection_modifyitems(items):
    """A long file that started late would run on alone, with the other workers idle."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.fixture
def cli(tmp_path):
    """Run the installed command in an empty folder."""
    return functools.partial(run_seatrial, cwd=tmp_path)


@pytest.fixture
def scripted(tmp_path_factory):
    """Call it with a script to get the server's command."""
    return Scripted(tmp_path_factory.mktemp("server") / "script.json")


@pytest.fixture
def bare_notes(tmp_path):
    return Notes(tmp_path)


@pytest.fixture
def notes(bare_notes):
    bare_notes.configure()
    return bare_notes
