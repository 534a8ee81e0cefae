"""Following a page of the manual as its reader does."""

import os
import re
import shlex
import shutil
import subprocess

from release import GIT_ENV
from support import BIN, ROOT, clean_env

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def page(name, start="", end=""):
    """The text of a page of docs/, or the part of it from one heading to another."""
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    return text[text.index(start) : text.index(end) if end else None]


def blocks(text, language):
    return [body for own, body in _fenced(text) if own == language]


def follow(text, folder, **env):
    """Run each `console` block, apply each `diff`, and write each `yaml` block that begins with its file's name."""
    assert blocks(text, "console")
    env = clean_env(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}", **GIT_ENV, **env)
    for language, body in _fenced(text):
        if language == "console":
            for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", body):
                _run(line, shown, folder, env)
        elif language == "diff":
            _edit(folder, body)
        elif language == "yaml" and (name := re.match(r"# (\S+)\n", body)):
            (folder / name[1]).write_text(body, encoding="utf-8")


def _fenced(text):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)


def _edit(folder, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] == sign) for sign in "-+")
    [path] = [path for path in folder.iterdir() if path.is_file() and old in path.read_text(encoding="utf-8")]
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def _run(line, shown, folder, env):
    """The command exits 0 unless it says `# exit N`, and the lines shown begin lines that it prints, in order."""
    for command in line.split(" && "):
        words, variables = shlex.split(command, comments=True), {}
        while "=" in words[0]:
            variables.update([words.pop(0).split("=", 1)])
        words[0] = shutil.which(words[0], path=env["PATH"])
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(words, cwd=folder, env=env | variables, encoding="utf-8", **pipes)
        assert done.returncode == int(command.partition("# exit ")[2] or 0), (command, done.stdout)
    printed = iter(_steady(done.stdout).splitlines())
    for wanted in _steady(shown).splitlines():
        assert wanted == "..." or not wanted or any(one.startswith(wanted) for one in printed), (wanted, done.stdout)


def _steady(output):
    """Without the count of tokens, which depends on the SDK's version, or the texts that `fuzz` makes up."""
    return re.sub(r"\d+ tokens|\bzq[a-z]{8}\b", "N", output)
