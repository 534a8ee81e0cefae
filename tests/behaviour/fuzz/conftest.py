import pytest

from behaviour.fuzz import Desk
from support import run_seatrial


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def cli(desk):
    """Run the command beside the server's folder, with a temporary folder that the test can look into."""
    return lambda *words, cwd=desk.work: run_seatrial(*words, cwd=cwd, env={"TMPDIR": str(desk.temporary)})


@pytest.fixture
def fuzz(cli):
    """A short run, with its report as JSON."""

    def run(command, *flags, calls=200):
        return cli("fuzz", "--format", "json", "--max-calls", calls, *flags, "--", *command)

    return run
