import json
import shutil
import sys
from pathlib import Path

import pytest


class Notes:
    """The notes server, set up as the server of a project."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(Path(__file__).with_name("notes_server.py"), folder / "server.py")

    def configure(self, **sections):
        server = {"command": sys.executable, "args": ["-S", "server.py"], **sections.pop("server", {})}
        self.write("seatrial.yaml", json.dumps({"server": server, **sections}, indent=1))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def change(self, changes):
        self.write("changes.json", json.dumps(changes))

    @property
    def called(self):
        log = self.folder / "calls.log"
        return [line.split()[0] for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def bare_notes(tmp_path):
    return Notes(tmp_path)


@pytest.fixture
def notes(bare_notes):
    bare_notes.configure()
    return bare_notes
