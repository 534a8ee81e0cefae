import pytest

from behaviour.probe import Scripted


@pytest.fixture
def server(tmp_path):
    return Scripted(tmp_path)
