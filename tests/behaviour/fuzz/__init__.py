"""The desk server, set up on a folder of its own."""

import json
import sys
from pathlib import Path

NOTES = ("list_notes", "get_note", "create_note", "update_note", "delete_note")
FILES = ("list_files", "read_file", "write_file")
FIRST_NOTES = [
    {"id": 4101, "title": "Buy rope", "body": "Twelve metres, braided.", "tags": ["boat"], "deleted": False},
    {"id": 4102, "title": "Paint hull", "body": "Two coats of blue.", "tags": ["yard", "boat"], "deleted": False},
]


def contents(folder):
    """Every path under a folder, with a file's bytes."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def problems(findings):
    """The rule and the tool of each finding in a JSON report that is more than info."""
    return sorted({tuple(found["id"].split(":")[:2]) for found in findings if found["severity"] != "info"})


class Desk:
    """`root` holds the server's folder, seatrial's working directory, its temporary folder and the log of calls."""

    def __init__(self, root):
        self.root = root
        self.folder, self.work, self.temporary, self.logs = (root / name for name in ("desk", "work", "tmp", "logs"))
        for folder in (self.folder, self.work, self.temporary, self.logs):
            folder.mkdir()
        (self.folder / "notes.json").write_text(json.dumps(FIRST_NOTES))
        (self.folder / "plan.txt").write_text("Sand the deck\nCheck the rigging\n")

    def command(self, tools, *bugs, **settings):
        settings = {"tools": tools, "bugs": bugs, "fence": str(self.root), "log": str(self.logs / "calls")} | settings
        script = Path(__file__).with_name("desk_server.py")
        return [sys.executable, "-I", "-S", str(script), str(self.folder), json.dumps(settings)]

    @property
    def calls(self):
        """What reached the server. In the sandbox, that takes `--writable` for `logs`."""
        log = self.logs / "calls"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def sent_to(self, *tools):
        return [call["arguments"] for call in self.calls if call["tool"] in tools]
