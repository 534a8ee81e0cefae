"""The release cycle of docs/workflows.md, run as it is written, on the official TypeScript SDK and through git."""

import os
import re
import shutil
import subprocess

import pytest

import real_servers
from release import GIT_ENV
from support import BIN, ROOT, clean_env

pytestmark = pytest.mark.long

PAGE = (ROOT / "docs" / "workflows.md").read_text()


def blocks_between(heading, next_heading):
    section = PAGE.partition(heading)[2].partition(next_heading)[0]
    return re.findall(r"^```(console|diff|yaml)\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


def edit(folder, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] == sign) for sign in "-+")
    [path] = [path for path in folder.glob("*.js*") if old in path.read_text()]
    path.write_text(path.read_text().replace(old, new))


def run(folder, transcript):
    """Run each command. It exits 0 unless it says otherwise, and the lines shown begin lines that it prints."""
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    env = clean_env(PATH=path, NODE_PATH=str(real_servers.node_modules()), **GIT_ENV)
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE):
        done = subprocess.run(["bash", "-c", command], cwd=folder, env=env, capture_output=True, text=True)
        printed = iter(done.stdout.splitlines())

        assert done.returncode == int(command.partition("# exit ")[2] or 0), (command, done.stdout, done.stderr)
        for line in shown.splitlines():
            assert any(one == line or (line and one.startswith(line)) for one in printed), (command, line, done.stdout)


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_release_cycle_runs_as_written(tmp_path, transport):
    shutil.copytree(ROOT / "examples" / "tasks", tmp_path, dirs_exist_ok=True)
    blocks = blocks_between("## Take a server through a release", "### The same over HTTP")
    assert "seatrial changelog" in blocks[-1][1]
    if transport == "http":
        (_, settings), gate = blocks_between("### The same over HTTP", "### What --allow covers")
        (tmp_path / "seatrial.yaml").write_text(settings)
        (tmp_path / "stdio.js").unlink()
        blocks = [(language, re.sub(r"\$ seatrial init .*\n", "", text)) for language, text in (*blocks, gate)]

    for language, text in blocks:
        (edit if language == "diff" else run)(tmp_path, text)
