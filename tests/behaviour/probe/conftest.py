import pytest

from behaviour.probe import UNTIMED, Scripted


@pytest.fixture
def server(tmp_path):
    return Scripted(tmp_path)


@pytest.fixture
def config(tmp_path):
    """Writes seatrial.yaml. Until it is called, nothing is timed."""
    path = tmp_path / "seatrial.yaml"
    path.write_text(UNTIMED)
    return path.write_text


@pytest.fixture
def check(cli, config):
    return lambda *words, **options: cli("check", "--probe", "--format", "json", *words, **options)


@pytest.fixture
def save(cli, config):
    def run(*words):
        outcome = cli("baseline", "save", "--probe", *words)
        assert outcome.code == 0, outcome
        return outcome

    return run
