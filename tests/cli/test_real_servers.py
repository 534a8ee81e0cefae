"""The three lines that a maintainer types, against real servers."""

import contextlib
import json

import pytest

import real_servers
from support import run_seatrial

pytestmark = pytest.mark.long


@contextlib.contextmanager
def reached(name, folder):
    if name in ("streamable-http", "sse"):
        with real_servers.listening(real_servers.python_sdk(name), "/sse" if name == "sse" else "/mcp") as url:
            yield ["--url", url]
    else:
        yield ["--", *(real_servers.filesystem(folder) if name == "filesystem" else getattr(real_servers, name)())]


@pytest.mark.parametrize(
    "name", ["memory", "filesystem", "everything", "time_server", "python_sdk", "streamable-http", "sse"]
)
def test_adopting_seatrial_takes_three_lines(cli, tmp_path, tmp_path_factory, name):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    with reached(name, tmp_path) as server:
        steps = [cli("init", *server), cli("baseline", "save"), cli("check", "--fail-on-drift", "--json", "r")]
        steps.append(run_seatrial("baseline", "save", *server, cwd=elsewhere))

    assert [step.code for step in steps] == [0] * 4, steps
    assert json.loads((tmp_path / "r").read_text())["verdict"] == "pass"
    assert (tmp_path / "seatrial-baseline.json").read_bytes() == (elsewhere / "seatrial-baseline.json").read_bytes()
