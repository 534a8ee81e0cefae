"""The GitHub Action and the pre-commit hooks, run from their own definitions."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from report.samples import NEW, OLD
from seatrial import create_snapshot, save_snapshot
from support import ROOT, clean_env, unavailable

ACTION = YAML(typ="safe").load(ROOT / "action.yml")
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def action(tmp_path):
    """Runs a step as a runner does, with this environment as the installed one. It gives the process and outputs."""
    (workspace := tmp_path / "workspace").mkdir()
    save_snapshot(create_snapshot(server_name="scripted", tools=OLD), workspace / "contract.json")

    def run(step="check", **inputs):
        values = {f"inputs.{name}": spec.get("default", "") for name, spec in ACTION["inputs"].items()}
        values |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        values["steps.install.outputs.python"] = sys.executable
        env = {name: values[text.strip("${} ")] for name, text in STEPS[step].get("env", {}).items()}
        files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        (tmp_path / "GITHUB_OUTPUT").write_text("")
        process = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[step]["run"]],
            cwd=workspace,
            env=clean_env(GITHUB_ACTION_PATH=str(ROOT), RUNNER_TEMP=str(tmp_path), **files, **env),
            capture_output=True,
            text=True,
        )
        return process, dict(line.split("=", 1) for line in (tmp_path / "GITHUB_OUTPUT").read_text().splitlines())

    return run


def test_one_run_gives_the_annotations_the_reports_and_every_output(action, scripted, tmp_path):
    process, outputs = action(server_command=shlex.join(scripted(tools=NEW)), baseline_path="contract.json")

    assert outputs.keys() == ACTION["outputs"].keys()
    assert {name: spec["value"] for name, spec in ACTION["outputs"].items()} == {
        name: f"${{{{ steps.check.outputs.{name} }}}}" for name in outputs
    }
    files = [Path(outputs.pop(name)) for name in list(outputs) if name.endswith("-file")]
    assert sorted(files) == sorted(Path(outputs.pop("output-dir")).iterdir())
    assert outputs == {
        "result": "failed",
        "exit-code": "3",
        "severity": "breaking",
        "drift-detected": "true",
        "bump": "major",
        "breaking-count": "2",
        "warning-count": "1",
        "info-count": "1",
    }
    assert (process.returncode, scripted.methods.count("tools/list")) == (3, 1)
    assert process.stdout.startswith("::error file=contract.json,line=")
    assert (tmp_path / "GITHUB_STEP_SUMMARY").read_text().startswith("## seatrial: fail")


def test_allowed_changes_pass_and_are_still_drift(action, scripted, tmp_path):
    old = create_snapshot(server_name="scripted", server_version="1.0.0", tools=OLD)
    save_snapshot(old, tmp_path / "workspace" / "v1.json")
    command = shlex.join(scripted(tools=NEW, version="2.0.0"))

    _, outputs = action(server_command=command, against="v1.json", allow="accepted, bumped")

    assert [outputs[name] for name in ("result", "severity", "drift-detected", "bump")] == [
        "passed",
        "none",
        "true",
        "major",
    ]


def test_inputs_reach_no_shell_and_the_server_sees_none(action, scripted, tmp_path):
    command = scripted(tools=NEW, before="open('seen', 'w').write(repr([sys.argv[2:], 'INPUT_ARGS' in os.environ]))")

    process, outputs = action(
        server_command=shlex.join(command),
        server_args="'$(touch a)' ; `touch` --format",
        args="--baseline contract.json",
        fail_on_severity="never",
        output_dir="out; $(touch b)",
    )

    workspace = tmp_path / "workspace"
    assert (process.returncode, outputs["result"], outputs["severity"]) == (0, "passed", "breaking")
    assert (workspace / "seen").read_text() == repr([["$(touch a)", ";", "`touch`", "--format"], False])
    assert {path.name for path in workspace.iterdir()} == {".seatrial", "contract.json", "out; $(touch b)", "seen"}
    assert [id for id, step in STEPS.items() if "${{" in step.get("run", "")] == []


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "there is no baseline"),
        ({"fail_on_severity": "fatal"}, "fatal"),
        ({"probe": "yes"}, "probe should be true or false"),
        ({"sandbox": "maybe"}, "sandbox should be true or false"),
        ({"args": "--call 'a"}, "args has a quote that is not closed"),
        ({"working_directory": "absent"}, "working-directory is not a folder"),
        ({"output_dir": "a\nresult=passed"}, "should each be one line"),
    ],
)
def test_a_check_that_cannot_run_is_an_error(action, scripted, tmp_path, inputs, message):
    (tmp_path / "workspace" / "seatrial.json").write_text('{"findings": [{"rule": "a", "severity": "info"}]}')

    process, outputs = action(server_command=shlex.join(scripted()), **{"output_dir": ".", **inputs})

    assert (process.returncode, outputs["result"], outputs.get("info-count", "0")) == (4, "error", "0")
    assert message in process.stdout + process.stderr


def test_it_installs_from_its_own_files_or_a_git_ref_and_never_by_name(monkeypatch):
    requirement = runpy.run_path(str(ROOT / "action" / "install.py"))["requirement"]
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.invalid")
    monkeypatch.setenv("ACTION_REPOSITORY", "owner/seatrial")

    assert requirement("", "") == f"seatrial @ {ROOT.resolve().as_uri()}"
    assert requirement("v1.2", "oauth") == "seatrial[oauth] @ git+https://git.invalid/owner/seatrial@v1.2"
    with pytest.raises(SystemExit, match="should be a tag, branch or commit"):
        requirement("v1 --index-url=a", "")


def test_actionlint_passes_the_documented_workflows_and_knows_the_actions_inputs(tmp_path):
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=ROOT / ".cache" / "actionlint" / "bin")
    if not actionlint:
        unavailable("actionlint is not installed")
    (tmp_path / ".git").mkdir()
    (folder := tmp_path / ".github" / "workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    examples = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text("utf-8"))
    workflows = [re.sub(r"OWNER/seatrial@\S+", "./", example) for example in examples if "runs-on" in example]
    # It lints only workflows, so the action's own steps are also set in one.
    steps = textwrap.indent((ROOT / "action.yml").read_text().partition("  using: composite\n")[2], "  ")
    inputs = "".join(f"      {name}: {{type: string}}\n" for name in ACTION["inputs"])
    workflows.append(f"on:\n  workflow_call:\n    inputs:\n{inputs}jobs:\n  a:\n    runs-on: ubuntu-latest\n{steps}")
    for number, workflow in enumerate([*workflows, workflows[0].replace("server-command", "mistyped")]):
        (folder / f"{number}.yml").write_text(workflow)

    process = subprocess.run([actionlint, "-oneline"], cwd=tmp_path, capture_output=True, text=True)

    (complaint,) = process.stdout.splitlines()
    assert 'input "mistyped" is not defined in action "seatrial"' in complaint


def test_the_pre_commit_hooks_run_a_check_that_needs_its_baseline(cli, scripted):
    hooks = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    ((entry, pass_filenames),) = {(hook["entry"], hook["pass_filenames"]) for hook in hooks}
    program, *words = entry.split()

    assert (program, pass_filenames, cli(*words, "--", *scripted()).code) == ("seatrial", False, 4)
    cli("baseline", "save", "--", *scripted())
    assert cli(*words, "--", *scripted()).code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="the step does nothing elsewhere")
@pytest.mark.parametrize(
    ("version", "runner", "expected"),
    [("0.9.0", "github-hosted", ["conda", "sudo"]), ("0.11.0", "github-hosted", ["sudo"]), ("0.12", "self-hosted", [])],
)
def test_the_sandbox_step_does_only_what_the_runner_lacks(action, tmp_path, monkeypatch, version, runner, expected):
    (programs := tmp_path / "bin").mkdir()
    (log := tmp_path / "log").touch()
    scripts = {"bwrap": f"echo bubblewrap {version}", "sysctl": "echo 1", "sudo": f"echo sudo >>{log}"}
    for name, script in (scripts | dict.fromkeys(("conda", "micromamba"), f"echo conda >>{log}")).items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    monkeypatch.setenv("GITHUB_PATH", str(tmp_path / "path"))
    monkeypatch.setenv("RUNNER_ENVIRONMENT", runner)

    process, _ = action("sandbox")

    assert (process.returncode, log.read_text().split()) == (0, expected), process.stderr
    assert (tmp_path / "path").exists() == ("conda" in expected)
