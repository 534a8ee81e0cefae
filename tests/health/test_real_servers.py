"""Current servers pass without a warning, and two old releases show their known faults."""

import sys
from pathlib import Path

import pytest

import real_servers
from health import outcomes
from seatrial._health.vet import VetOptions, run_vet
from seatrial._transport.server import Server, as_server

pytestmark = pytest.mark.long


def problems(server, **options):
    report = run_vet(as_server(server), VetOptions(idle=0.1, **options))
    assert [note for note in report.notes if "did not run" in note] == []
    return [outcome for outcome in outcomes(report) if not outcome.startswith("info")]


def test_server_memory_passes(tmp_path):
    command, *args = real_servers.memory()
    server = Server(command=command, args=args, env={"MEMORY_FILE_PATH": str(tmp_path / "memory.json")})

    assert problems(server, probe=True) == []


def test_server_filesystem_passes(tmp_path):
    assert problems(real_servers.filesystem(tmp_path), probe=True) == []


def test_server_everything_passes():
    assert problems(real_servers.everything(), no_calls=True) == []


def test_the_time_server_on_the_python_sdk_passes():
    assert problems(real_servers.time_server(), probe=True) == []


def test_the_typescript_sdk_passes_in_both_eras():
    script, modules = Path(__file__).parent / "typescript_stdio.cjs", real_servers.node_modules()

    assert problems(Server(command="node", args=[str(script)], env={"NODE_PATH": str(modules)}), probe=True) == []


@pytest.mark.parametrize("is_http", [False, True])
@pytest.mark.parametrize("script", ["python_features.py", "typescript_features.cjs"])
def test_the_sdks_pass_with_an_app_a_form_a_mirrored_header_and_a_log(script, is_http):
    command, path = sys.executable if script.endswith(".py") else "node", str(Path(__file__).parent / script)
    env = {"NODE_PATH": str(real_servers.node_modules())}
    if is_http:
        with real_servers.listening([command, path], env=env) as url:
            assert problems(url, probe=True) == []
    else:
        assert problems(Server(command=command, args=[path], env=env), probe=True) == []


def test_server_everything_of_november_2025_lingers():
    command = real_servers.npm_server("server-everything", "stdio", environment="everything-2025")

    assert problems(command, no_calls=True) == ["breaking shutdown.lingers"]


def test_the_time_server_of_2024_dies_after_an_unknown_method():
    command = [real_servers.installed("time-2024") / "bin" / "mcp-server-time", "--local-timezone", "UTC"]

    assert problems(command) == ["breaking errors.crash:unknown-method", "breaking wire.notification:cancelled"]
