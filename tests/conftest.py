import functools

import pytest

from support import run_seatrial


@pytest.fixture
def cli(tmp_path):
    """Run the installed command in an empty folder."""
    return functools.partial(run_seatrial, cwd=tmp_path)
