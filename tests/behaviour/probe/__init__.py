"""Servers for the probe's tests, each written as a few expressions."""

import json
import sys
from pathlib import Path

from support import run_seatrial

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
TOPICS = "Export Import Billing Upload Login Signup Preview Sharing Archiving Printing Sync"
ISSUES = [
    {"id": f"ISS-{4100 + 7 * n}", "title": f"{word} is slow", "state": "closed" if n % 3 == 2 else "open"}
    for n, word in enumerate(TOPICS.split())
]
TEXT = {"type": "string"}


def takes(*required, **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def tool(name, answer="text('fine')", *, schema=QUERY, annotations=READ_ONLY, **more):
    hints = {"annotations": annotations} if annotations else {}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, "answer": answer, **hints, **more}


LIST_ISSUES = tool("list_issues", "text({'issues': ISSUES})", schema=takes())


def get_issue(answer="one_of(ISSUES, 'id', arguments['issue_id'])", name="get_issue", **more):
    return tool(name, answer, **{"schema": takes("issue_id", issue_id=TEXT), **more})


class Scripted:
    def __init__(self, folder, name="server"):
        self.path = Path(folder, f"{name}.json")
        self.command = [sys.executable, "-S", str(Path(__file__).with_name("answering_server.py")), str(self.path)]

    def serving(self, *tools, **script):
        """The command's words, with the dashes before them."""
        self.path.write_text(json.dumps({"tools": tools, "data": {"ISSUES": ISSUES}, **script}))
        Path(f"{self.path}.log").write_text("")
        return ["--", *self.command]

    def requests(self, *methods):
        logged = map(json.loads, Path(f"{self.path}.log").read_text().splitlines())
        return [request for request in logged if request["method"] in methods]

    def called(self):
        return {request["params"]["name"] for request in self.requests("tools/call")}

    def calls(self):
        """The params of each call, prompt and read, in order."""
        requests = self.requests("tools/call", "prompts/get", "resources/read")
        return [{key: value for key, value in one["params"].items() if key != "_meta"} for one in requests]

    def sent_to(self, name):
        return [params.get("arguments", {}) for params in self.calls() if params.get("name") == name]


def probe_in(folder, *words):
    """A check with no baseline and no timing, for a fixture that several tests share."""
    Path(folder, "seatrial.yaml").write_text(UNTIMED)
    return run_seatrial("check", "--probe", "--format", "json", *words, cwd=folder)


def ids(outcome):
    return [id for id, *_ in behaviour(outcome)]


def behaviour(outcome):
    """The id, severity and weight of each finding that probing made."""
    return sorted(
        (found["id"], found["severity"], "advisory" if found.get("advisory") else "counts")
        for found in outcome.json["findings"]
        if found["rule"].startswith(("response.", "results.", "latency.slower"))
    )


def finding(outcome, id):
    return next(found for found in outcome.json["findings"] if found["id"] == id)
