"""What docs/stability.md promises. Lines and files are added here; none is ever changed or taken away."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from promises.interface import ADDED, RELEASED, interface, promised
from seatrial._cli.options import ServerCommand
from seatrial._cli.root import seatrial as root
from seatrial._core.errors import UsageError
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


@pytest.mark.parametrize("flags", [[], ["--probe"]])
def test_the_page_that_the_first_release_wrote_is_still_current(cli, tmp_path, flags):
    for folder in ("release-0.1", "pages-0.1"):
        shutil.copytree(Path(__file__).with_name(folder), tmp_path, dirs_exist_ok=True)
    env = {"PYTHON": sys.executable, "SCRIPTED": str(ROOT / "tests" / "scripted_server.py")}

    assert cli("docs", "--check", *flags, env=env).out == "CONTRACT.md is current.\n"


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


def test_among_a_servers_words_each_command_takes_just_the_options_that_it_was_released_with():
    released, taken = promised(RELEASED[0]), set()
    commands = dict(server_commands(root))
    for name, command in commands.items():
        if f"seatrial {name}" in released:
            for option in (
                option for parameter in command.params for option in parameter.opts + parameter.secondary_opts
            ):
                if option.startswith("--") and option not in words_of(name, command, ["server", "a", option, "b"]):
                    taken.add((name, option))

    flags = (re.match(r"seatrial (.+?) (--\S+)", line) for line in released)
    assert taken == {flag.groups() for flag in flags if flag and flag[1] in commands}


def server_commands(group, path=""):
    """Each command that takes a server's command as bare words."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from server_commands(command, f"{path}{name} ")
        elif isinstance(command, ServerCommand) and all(isinstance(one, click.Option) for one in command.params):
            yield path + name, command


def words_of(name, command, args):
    try:
        return command._split_bare(click.Context(command, info_name=f"seatrial {name}"), args)[1]
    except UsageError:  # as near to one of its released options, which version 0.1 refused too
        return args


def test_a_newer_option_after_a_bare_command_goes_to_the_server_with_a_warning(cli, tmp_path):
    (tmp_path / "server.py").write_text("import sys; sys.exit(f'given {sys.argv[1:]}')")
    theirs = ["--verbose", "--allow", "all", "--sandbox", "--no-sandbox"]

    result = cli("check", sys.executable, "server.py", *theirs, "--timeout", "60")

    assert f"given {theirs}" in result.err
    assert re.findall(r"warning: (\S+) goes to the server", result.err) == ["--verbose", "--allow", "--sandbox"]
