import functools
import os
import sys

import pytest

from support import ROOT, Notes, Scripted, run_seatrial, unavailable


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


@pytest.fixture
def bubblewrap(monkeypatch):
    """Put the bubblewrap that .ci/run installs on PATH, ahead of the system's."""
    from seatrial._transport.sandbox import SandboxError, find_bubblewrap

    if sys.platform != "linux":
        pytest.skip("the sandbox needs Linux")
    monkeypatch.setenv("PATH", str(ROOT / ".cache" / "bubblewrap" / "bin"), prepend=os.pathsep)
    try:
        find_bubblewrap()
    except SandboxError as error:
        unavailable(error.message)
