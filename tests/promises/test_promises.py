"""What docs/stability.md promises. Lines and files are added here; none is ever changed or taken away."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from promises.interface import ADDED, RELEASED, interface, promised
from support import ROOT, SEATRIAL, clean_env

RELEASES = sorted(Path(__file__).parent.glob("release-*"))


def test_the_public_interface_is_what_was_promised():
    listed, present = promised(*RELEASED, ADDED), interface()

    assert sorted(listed - present) == [], "these are gone or have changed"
    assert sorted(present - listed) == [], "these are new: if they are meant, run tests/promises/interface.py"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_stored_files_still_open_whole(cli, tmp_path, release):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    env = {"PYTHON": sys.executable, "SCRIPTED": str(ROOT / "tests" / "scripted_server.py")}
    checked = cli("check", "--probe", "--fail-on-drift", "--fail-on", "breaking", "--format", "json", env=env)

    assert (checked.code, checked.json["latency"]["against"]) == (0, "timings"), checked
    assert [rule for rule, _ in checked.rules if not rule.startswith("latency.")] == []
    assert {"drift", "response", "scenario"} <= {
        check["id"] for check in checked.json["checks"] if check["status"] == "pass"
    }
    assert cli("baseline", "show", "--format", "json").out == (release / "seatrial-baseline.json").read_text()
    for command in (["validate-config"], ["golden", "compare"], ["contract", "validate"]):
        assert cli(*command, env=env).code == 0


def test_a_stdio_check_loads_no_package_but_click_and_the_yaml_parser(cli, scripted, tmp_path):
    cli("init", "--", *scripted())
    cli("baseline", "save")

    def packages(*command):
        log = subprocess.run(
            [sys.executable, "-X", "importtime", *command], cwd=tmp_path, env=clean_env(), capture_output=True
        )
        assert log.returncode == 0
        return {line.rpartition(b"|")[2].strip().decode() for line in log.stderr.splitlines()}

    loaded = packages(SEATRIAL, "check") - packages("-c", "import copy")
    others = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names
    assert {name for name in others if "ruamel" not in name} == {"click", "seatrial"}
    heavy = ("_behaviour", "_explore", "_health.trials", "_schema.solver", "_drift.schemas", "_transport.http")
    assert [name for name in loaded if name.removeprefix("seatrial.").startswith(heavy)] == []


def test_the_wheel_holds_every_source_file(tmp_path):
    import zipfile

    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = (path for path in (ROOT / "src").rglob("*") if path.is_file() and "__pycache__" not in path.parts)

    assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= set(zipfile.ZipFile(wheel).namelist())
