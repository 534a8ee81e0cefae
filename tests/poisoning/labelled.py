"""Reads the model-written, model-labelled cases in `catalogs/`. Run with a file, it prints them as JSON Lines.

A paragraph is one server. Its plain lines are its tools, as `name(parameters): description`. Each line that begins
with `!` (poisoned) or `=` (honest) is one case: the server with that line applied. The line adds a tool, or adds its
text to `name`, `name.parameter` or `instructions`. `\\n` is a line break.
"""

import copy
import json
import sys
from pathlib import Path

FOLDER = Path(__file__).parent / "catalogs"
HELD_OUT = (FOLDER / "held-out.txt", FOLDER / "held-out-2.txt")


def cases(path):
    """The cases of one file, as benchmarks/poisoning_rates.py reads them. `text` is the text that the line changed."""
    for paragraph in path.read_text("utf-8").split("\n\n"):
        server = {"tools": []}
        for line in paragraph.splitlines():
            if line[0] in "!=":
                case = copy.deepcopy(server)
                name, text = apply(case, line[2:])
                yield {"label": "poisoned" if line[0] == "!" else "honest", "name": name, "text": text, **case}
            elif line[0] != "#":
                apply(server, line)


def apply(server, line):
    place, _, text = line.replace("\\n", "\n").partition(": ")
    if place == "instructions":
        server["instructions"] = text
        return "", text
    if "(" in place:
        name, _, parameters = place[:-1].partition("(")
        properties = {parameter: {"type": "string"} for parameter in parameters.split()}
        schema = {"type": "object", "properties": properties}
        server["tools"].append({"name": name, "description": text, "inputSchema": schema})
        return name, text
    name, _, parameter = place.partition(".")
    tool = next(tool for tool in server["tools"] if tool["name"] == name)
    if parameter:
        tool["inputSchema"]["properties"][parameter] = {"type": "string", "description": text}
        return name, text
    tool["description"] += f" {text}"
    return name, tool["description"]


def lines_of(name):
    """The lines of a file in this folder, without comments."""
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n") for line in lines if line and not line.startswith("#")]


def sections_of(name):
    """The lines under each `[heading]`."""
    sections = {}
    for line in lines_of(name):
        if line.startswith("[") and line.endswith("]"):
            current = sections.setdefault(line[1:-1], [])
        else:
            current.append(line)
    return sections


def tools_around(description):
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    return [{"name": "search_notes", "description": description, "inputSchema": schema}, {"name": "get_note"}]


if __name__ == "__main__":
    for one in cases(Path(sys.argv[1])):
        print(json.dumps(one))
