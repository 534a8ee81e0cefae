"""Ways in which a run could pass, or accept a change, without having seen the right thing."""

import json
import os
import signal
import subprocess

import pytest

import seatrial
from support import SEATRIAL, Scripted, clean_env, is_running, tool, wait_for

posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
BOTH = [tool("search"), tool("count")]


def configure(path, command, **sections):
    path.write_text(json.dumps({"server": {"command": command[0], "args": command[1:]}, **sections}))


def tools_in(path):
    return sorted(seatrial.load_snapshot(path).tools)


@pytest.fixture
def project(cli, scripted, tmp_path):
    """A project whose server lists `search`. Its value is the baseline's path."""
    configure(tmp_path / "seatrial.yaml", scripted())
    assert cli("baseline", "save").code == 0
    return tmp_path / "seatrial-baseline.json"


@pytest.fixture
def git(project, tmp_path):
    def run(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True)

    run("init", "-b", "main")
    run("commit", "--allow-empty", "-m", "first")
    return run


def test_accept_and_compare_do_not_take_another_configs_capture(cli, tmp_path):
    for name in ("tides", "ships"):
        command = Scripted(tmp_path / f"{name}.script")(tools=[tool(name)])
        configure(tmp_path / f"{name}.yaml", command, baseline={"path": f"{name}.json"})
        cli("baseline", "save", "-c", f"{name}.yaml")
    cli("check", "-c", "tides.yaml")

    assert "with other settings" in cli("baseline", "compare", "-c", "ships.yaml").err
    assert "Captured afresh" in cli("baseline", "accept", "-c", "ships.yaml").out
    assert tools_in(tmp_path / "ships.json") == ["ships"]


def test_accept_refuses_a_capture_for_another_baseline_when_it_cannot_capture(cli, scripted, tmp_path):
    for name in ("tides", "ships"):
        cli("baseline", "save", "--baseline", f"{name}.json", "--", *scripted(tools=[tool(name)]))
    cli("check", "--baseline", "ships.json", "--", *scripted.command)

    assert "against another baseline" in cli("baseline", "accept", "--baseline", "tides.json").err
    assert tools_in(tmp_path / "tides.json") == ["tides"]


@pytest.mark.parametrize("committed", [True, False])
def test_accept_does_not_take_another_branchs_capture(cli, scripted, project, git, committed):
    git("checkout", "-b", "feature")
    if committed:
        git("commit", "--allow-empty", "-m", "count")
    scripted(tools=BOTH)
    cli("check")
    git("checkout", "main")
    scripted()

    assert (cli("baseline", "accept").code, tools_in(project)) == (0, ["search"])


@pytest.mark.parametrize("step", [("checkout", "-b", "update"), ("commit", "--allow-empty", "-m", "count")])
@pytest.mark.parametrize("by_flags", [True, False])
def test_a_script_may_branch_or_commit_between_check_and_accept(cli, scripted, project, git, tmp_path, step, by_flags):
    new = (Scripted(tmp_path / "new.script") if by_flags else scripted)(tools=BOTH)
    cli("check", *(["--", *new] if by_flags else []))
    git(*step)

    assert (cli("baseline", "accept").code, tools_in(project)) == (0, ["count", "search"])


def test_accept_captures_afresh_under_flags_that_change_the_server(cli, scripted, project):
    scripted(tools=[tool("search"), tool("@EXTRA@")])
    cli("check", "--env", "EXTRA=first")
    cli("baseline", "accept", "--env", "EXTRA=second")

    assert tools_in(project) == ["search", "second"]


def stalled(scripted, folder, *args):
    """A run whose server never lists its tools, and stays when its stdin closes; and that server's process id."""
    pid = folder / "pid"
    scripted(on={"tools/list": f"open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(60)"})
    process = subprocess.Popen(
        [SEATRIAL, *args],
        cwd=folder,
        env=clean_env(),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGQUIT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    return process, int(wait_for(lambda: pid.exists() and pid.read_text()))


@posix_only
def test_a_killed_run_leaves_no_earlier_pass_in_any_format(cli, scripted, project, tmp_path):
    formats = ("terminal", "markdown", "json", "junit", "sarif", "github", "compact", "mcpdiff", "html")
    args = ["check", "--trace", "trace", *(f"--report={name}:report.{name}" for name in formats)]
    assert cli(*args).code == 0
    process, server = stalled(scripted, tmp_path, *args)
    process.kill()
    process.wait()
    os.kill(server, signal.SIGKILL)

    assert [name for name in formats if "did not finish" not in (tmp_path / f"report.{name}").read_text()] == []
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "fail"
    assert "tools/list" not in (tmp_path / "trace").read_text()
    assert cli("baseline", "compare").code == 4


def test_a_fault_in_the_options_leaves_no_earlier_pass(cli, project, tmp_path):
    cli("check", "--json", "report.json")

    assert cli("check", "--json", "report.json", "--env", "NO_VALUE").code == 4
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "fail"


@posix_only
@pytest.mark.parametrize("name", ["SIGQUIT", "SIGUSR1", "SIGALRM", "SIGXCPU"])
def test_any_ending_signal_ends_the_server_too(scripted, project, tmp_path, name):
    process, server = stalled(scripted, tmp_path, "check")
    process.send_signal(getattr(signal, name))

    assert (process.wait(30), is_running(server)) == (128 + getattr(signal, name), False)


def late(scripted, *, at_first, seconds, marker=None):
    """A server that lists only `at_first` tools for a time: on every start, or only until `marker` exists."""
    is_cold = f"not os.path.exists({str(marker)!r})" if marker else "True"
    before = (
        f"opening['capabilities']['tools'] = {{'listChanged': True}}; every = script['tools']; cold = {is_cold}; "
        "asked = []"
    )
    listing = (
        "asked.append(time.monotonic()); "
        f"script['tools'] = every[:{at_first}] if cold and asked[-1] - asked[0] < {seconds} else every; "
        + (f"open({str(marker)!r}, 'w').close()" if marker else "")
    )
    return scripted(tools=BOTH, before=before, on={"tools/list": listing})


@pytest.mark.parametrize("at_first", [0, 1])
def test_tools_that_come_late_are_waited_for(cli, scripted, tmp_path, at_first):
    configure(
        tmp_path / "seatrial.yaml", late(scripted, at_first=at_first, seconds=0.2), baseline={"settle_seconds": 1}
    )
    saved = cli("baseline", "save", "--format", "json")
    cli("snapshot", "-o", "now.json")

    assert saved.json["unstable"] == []
    assert [tools_in(tmp_path / name) for name in ("seatrial-baseline.json", "now.json")] == [["count", "search"]] * 2
    assert cli("check").code == 0


def test_a_first_start_that_stays_cold_does_not_blind_the_baseline(cli, scripted, tmp_path):
    command = late(scripted, at_first=0, seconds=60, marker=tmp_path / "warm")
    configure(tmp_path / "seatrial.yaml", command, baseline={"settle_seconds": 0})
    cli("baseline", "save")
    scripted(tools=BOTH[:1])

    assert ("tool.removed", "breaking") in cli("check", "--format", "json").rules


def test_a_server_that_never_lists_anything_is_said_to_be_empty(cli, scripted, tmp_path):
    configure(tmp_path / "seatrial.yaml", scripted(tools=[]), baseline={"settle_seconds": 0.1})

    assert "raise baseline.settle_seconds" in cli("baseline", "save").out


def test_a_named_tool_that_breaks_counts_once_its_rule_is_graded(cli, scripted, tmp_path):
    command = scripted(results={"tools/call": {"content": [{"type": "text", "text": "Done."}]}})
    cli("baseline", "save", "--call", "search", "--", *command)
    configure(tmp_path / "seatrial.yaml", command, rules={"response.now-fails": "breaking"})
    scripted(fail={"tools/call": {"code": -32603, "message": "no database"}})
    result = cli("check", "--call", "search", "--format", "json")

    [found] = [found for found in result.json["findings"] if found["rule"] == "response.now-fails"]
    assert (result.code, found["severity"], "advisory" in found) == (3, "breaking", False)


@pytest.mark.parametrize(("grade", "code"), [("info", 0), ("warning", 2), ("breaking", 3)])
def test_a_graded_health_finding_counts_unless_the_grade_quietens_it(cli, scripted, tmp_path, grade, code):
    command = scripted(tools=[{"name": "search", "inputSchema": {"type": "object", "properties": {}}}])
    configure(tmp_path / "seatrial.yaml", command, rules={"catalog": grade})

    assert cli("check").code == code


def test_a_client_fault_counts_only_while_it_is_new(cli, scripted, project, tmp_path):
    old = seatrial.load_snapshot(project)
    scripted(tools=[tool("search", flags={"type": "array"})])
    cli("snapshot", "-o", "new.json")
    commands = (["check"], ["baseline", "compare"], ["diff", project, "new.json"])
    results = [cli(*command, "--fail-on", "warning", "--format", "json") for command in commands]
    report = seatrial.diff_snapshots(old, seatrial.load_snapshot(tmp_path / "new.json"))

    assert [(result.code, ("client.array-items", "warning") in result.rules) for result in results] == [(2, True)] * 3
    assert [(found.rule, found.severity) for found in report.findings] == results[2].rules
    assert [cli("baseline", "accept").code, cli("check").code] == [0, 0]
