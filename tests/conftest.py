import functools

import pytest

from support import Scripted, run_seatrial


@pytest.fixture
def cli(tmp_path):
    """Run the installed command in an empty folder."""
    return functools.partial(run_seatrial, cwd=tmp_path)


@pytest.fixture
def scripted(tmp_path_factory):
    """Call it with a script to get the server's command."""
    return Scripted(tmp_path_factory.mktemp("server") / "script.json")
