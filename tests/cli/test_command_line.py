import json
import os
import shlex
import subprocess
import sys

import pytest

from support import SEATRIAL, clean_env, tool


def test_help_fits_on_a_screen_and_every_command_has_an_example(cli):
    from click.testing import CliRunner

    from seatrial._cli.root import JOBS, seatrial

    lines = cli("--help").out.splitlines()

    assert all(f"{job}:" in lines for job in JOBS)
    assert len(lines) <= 36
    assert max(map(len, lines)) <= 80
    for name in (name for commands in JOBS.values() for name in commands):
        command = seatrial.get_command(None, name)
        for path in [[name, sub] for sub in getattr(command, "commands", ())] or [[name]]:
            assert f"  seatrial {' '.join(path)}" in CliRunner().invoke(seatrial, [*path, "--help"]).output, path


@pytest.mark.parametrize(
    ("args", "code", "advice"),
    [
        (["chekc"], 4, "Did you mean 'check'?"),
        (["node", "server.js"], 4, "put its command after --"),
        (["check", "--fail-on-drfit"], 4, "--fail-on-drift"),
        (["check", "node", "server.js", "--fail-on-drfit"], 4, "Did you mean --fail-on-drift?"),
        (["check"], 4, "no server was given"),
        (["check", "--url", "localhost:8000"], 4, "http://HOST:PORT/PATH"),
        (["check", "--mcp-config", "a.json", "--", "node"], 4, "given twice"),
        (["check", "-H", "token", "--url", "http://127.0.0.1"], 4, "'Name: value'"),
        (["check", "--report", "xml:out", "--", "node"], 4, "The formats are"),
        (["diff", "only-one.json"], 4, "Missing argument"),
        (["rules", "input.narowed"], 4, "Did you mean 'input.narrowed'?"),
        (["vet"], 1, "no server was given"),
        (["vet", "--nonsense", "--", "node"], 1, "--nonsense"),
        (["--timeout", "0", "--", "node"], 1, "above 0"),
        (["vet", "--client", "cursr", "--", "node"], 1, "cursor"),
    ],
)
def test_a_usage_error_says_what_to_do(cli, args, code, advice):
    result = cli(*args)

    assert (result.code, result.out, advice in result.err) == (code, "", True), result


@pytest.mark.parametrize(
    "args",
    [["check", "--bogus", "--format", "json"], ["rules", "nope", "--format=json"], ["--format", "json", "check"]],
)
def test_json_parses_whatever_went_wrong(cli, args):
    result = cli(*args)

    assert (result.code, result.rules) == (4, [("run.error", "breaking")])


def test_a_quoted_command_line_may_end_in_a_json_file(cli, scripted):
    assert cli("check", shlex.join(scripted())).code == 0


def test_vets_exit_codes(cli, scripted, tmp_path):
    passed = cli("--json", "vet.json", "--", *scripted())
    assert (passed.code, passed.out.splitlines()[-1].startswith("Verdict: pass")) == (0, True), passed
    assert json.loads((tmp_path / "vet.json").read_text())["verdict"] == "pass"

    dead = cli("vet", "--format", "json", "--", *scripted(before="sys.exit('no database')"))
    assert (dead.code, ["no database" in found["evidence"] for found in dead.json["findings"]]) == (2, [True])


def test_vet_lints_a_snapshot_and_strict_makes_warnings_fatal(cli, tmp_path):
    (tmp_path / "list.json").write_text(json.dumps({"tools": [tool("notes.search")]}))

    assert [cli("vet", "list.json", *flags).code for flags in ([], ["--strict"], ["--client", "openai"])] == [0, 2, 2]
    (tmp_path / "seatrial.yaml").write_text("rules:\n  client: info\n")
    assert cli("vet", "list.json", "--strict").code == 0


def test_discover_shows_a_catalog_live_or_saved(cli, scripted):
    search = tool("search", "Find notes.", ["query"], query={"type": "string", "description": "The text."})
    command = scripted(tools=[{**search, "annotations": {"readOnlyHint": True}}], prompts=[{"name": "summarize"}])
    cli("snapshot", "-o", "saved.json", "--", *command)

    assert cli("discover", "--", *command).out == cli("discover", "saved.json").out
    assert cli("discover", "saved.json").out == (
        "scripted 1.0.0, protocol 2025-11-25\n1 tool and 1 prompt\ncapabilities: prompts, tools\n\n"
        "Tools\n  search  (read-only)\n    Find notes.\n      query  string, required  The text.\n\n"
        "Prompts\n  summarize\n"
    )
    assert (
        cli("discover", "saved.json", "--tool", "search", "--format", "json").json["inputSchema"]
        == search["inputSchema"]
    )
    assert "Did you mean 'search'?" in cli("discover", "saved.json", "--tool", "serch").err


@pytest.fixture
def two_snapshots(tmp_path):
    for name, text in (("old", "Café."), ("new", "Café 日本語 " + "and so on " * 20)):
        (tmp_path / f"{name} file.json").write_text(json.dumps({"tools": [tool("search", text)]}))
    return [SEATRIAL, "diff", str(tmp_path / "old file.json"), str(tmp_path / "new file.json")]


def test_output_survives_an_ascii_locale(two_snapshots):
    env = clean_env(LANG="C", LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0")
    env |= {"PYTHONIOENCODING": "ascii"} if sys.platform == "win32" else {}  # which ignores those of the locale
    plain, as_json = (
        subprocess.run([*two_snapshots, *more], env=env, capture_output=True) for more in ([], ["--format", "json"])
    )

    assert (plain.returncode, plain.stderr, b"Caf\\xe9" in plain.stdout) == (2, b"", True)
    assert json.loads(as_json.stdout)["findings"][0]["before"] == "Café."


def test_a_closed_pipe_keeps_the_verdict(two_snapshots):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run(two_snapshots, env=clean_env(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)

    assert (run.returncode, run.stderr) == (2, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("env", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_and_lines_that_fit(two_snapshots, env, is_coloured):
    import pty
    import re
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 48))
    subprocess.run(two_snapshots, env=clean_env(TERM="xterm", **env), stdout=terminal)
    text = os.read(screen, 65_536).decode()
    os.close(screen)
    os.close(terminal)

    assert ("\x1b[" in text) is is_coloured
    assert max(map(len, re.sub(r"\x1b\[[\d;]*m", "", text).splitlines())) <= 48


def test_the_shell_can_complete_commands_and_options(cli):
    def completions(line):
        env = {"_SEATRIAL_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return [entry.partition(",")[2] for entry in cli(env=env).out.split()]

    assert completions("seatrial ba") == ["baseline"]
    assert completions("seatrial check --fail-on-d") == ["--fail-on-drift"]
