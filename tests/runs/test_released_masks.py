"""Through the command: files in which version 0.1 masked ordinary settings raise no drift, and hide none."""

import json
import shutil

import pytest

from seatrial import diff_snapshots, load_snapshot
from support import ROOT

FOLDER = ROOT / "tests" / "snapshot" / "masked-by-0.1"
ENV = {
    "PARTITION_KEY": "customer_id",
    "GROUP_KEY": "pull_requests",
    "MYSQL_PWD": "Fake-word",
    "API_KEY": "Fake-key",
    "ACCOUNT_SECRET": "1111222233334444",
}


@pytest.fixture
def serve(tmp_path, scripted):
    """The project as version 0.1 left it. Call it to start over with a change to the server's script."""
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)

    def serve(old="", new=""):
        script = json.dumps(json.loads((FOLDER / "script.json").read_text()))
        assert old in script
        command, *args = scripted(**json.loads(script.replace(old, new)))
        server = {"command": command, "args": [*args, "--model", "gpt-4o-2024-08-06"], "env": ENV}
        (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": server, "latency": {"enabled": False}}))

    serve()
    return serve


def test_an_unchanged_server_passes_every_comparison(cli, serve):
    for command in ("check --fail-on info", "baseline compare --fail-on info", "golden compare"):
        outcome = cli(*command.split(), "--format", "json")
        assert (outcome.code, outcome.rules) == (0, []), command
    assert cli("baseline", "accept", "--format", "json").rules == []
    assert "Changes from" not in cli("baseline", "save").text


def test_the_recorded_shape_of_an_answer_still_fits(cli, serve):
    outcome = cli("check", "--probe", "--format", "json")

    assert (outcome.code, [found["id"] for found in outcome.json["findings"] if not found.get("advisory")]) == (0, [])


def test_a_change_at_a_mask_is_found_and_can_be_accepted(cli, serve, tmp_path):
    serve('"customer_id": {"type": "string"', '"customer_id": {"type": "integer"')

    checked = cli("check", "--format", "json")
    accepted = cli("baseline", "accept", "--format", "json")

    assert checked.code == 3
    assert [found["path"] for found in checked.json["findings"]] == ["/customer_id"]
    assert accepted.rules == checked.rules
    assert "Fake-word" not in (tmp_path / "seatrial-baseline.json").read_text()
    assert cli("check", "--fail-on", "info").code == 0


def test_diff_with_a_snapshot_of_today_finds_no_change(cli, serve, tmp_path):
    cli("snapshot", "-o", "today.json")

    assert cli("diff", "seatrial-baseline.json", "today.json", "--format", "json").rules == []
    assert "list_pull_requests" not in cli("changelog", "seatrial-baseline.json", "today.json").text
    assert not diff_snapshots(
        *(load_snapshot(tmp_path / name) for name in ("seatrial-baseline.json", "today.json"))
    ).findings
