"""The commands of docs/pinning.md run, and print what the page shows."""

import os
import re
import shlex
import shutil

import pytest

from support import BIN, ROOT, run_seatrial


@pytest.mark.long
def test_the_guide_shows_real_output(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    blocks = re.findall(r"(?ms)^```console\n(.*?)^```", (ROOT / "docs" / "pinning.md").read_text())
    steps = re.findall(r"(?ms)^\$ (?:(\w+)=(\S+) )?seatrial ([^\n]*)\n(.*?)(?=^\$ |\Z)", "".join(blocks))

    assert len(steps) >= 5
    for variable, value, line, shown in steps:
        env = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **({variable: value} if variable else {})}
        result = run_seatrial(*shlex.split(line), cwd=tmp_path / "pinning", env=env)
        # A line of dots stands for any lines, and the tokens depend on the SDK's version.
        pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
        assert re.fullmatch(re.sub(r"\d+\\ tokens", r"\\d+ tokens", pattern), result.out), (line, result)
        assert result.code == (3 if "Next:" in shown else 0), (line, result)
