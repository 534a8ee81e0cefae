"""Servers for the probe's tests, each written as a few expressions."""

import json
import sys
from pathlib import Path

READ_ONLY = {"readOnlyHint": True}
QUERY = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "description": "What to look for."},
        "limit": {"type": "integer", "maximum": 50, "description": "How many."},
    },
    "required": ["query"],
}
UNTIMED = "latency: {enabled: false}\n"


def tool(name, answer="text('fine')", *, schema=QUERY, annotations=READ_ONLY, **more):
    hints = {"annotations": annotations} if annotations else {}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, "answer": answer, **hints, **more}


class Scripted:
    def __init__(self, folder, name="server"):
        self.path = Path(folder, f"{name}.json")
        self.command = [sys.executable, "-S", str(Path(__file__).with_name("answering_server.py")), str(self.path)]

    def serving(self, *tools, **script):
        """The command's words, with the dashes before them."""
        self.path.write_text(json.dumps({"tools": tools, **script}))
        Path(f"{self.path}.log").write_text("")
        return ["--", *self.command]

    def requests(self, *methods):
        logged = map(json.loads, Path(f"{self.path}.log").read_text().splitlines())
        return [request for request in logged if request["method"] in methods]

    def called(self):
        return {request["params"]["name"] for request in self.requests("tools/call")}


def behaviour(outcome):
    """The id, severity and weight of each finding that probing made."""
    return sorted(
        (found["id"], found["severity"], "advisory" if found.get("advisory") else "counts")
        for found in outcome.json["findings"]
        if found["rule"].startswith(("response.", "results.", "latency.slower"))
    )


def finding(outcome, id):
    return next(found for found in outcome.json["findings"] if found["id"] == id)
