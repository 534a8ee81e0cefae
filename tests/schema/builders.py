"""Short ways to write schemas, and the recorded releases."""

import json
from itertools import pairwise

from support import shared

STRING, INTEGER, NUMBER, BOOLEAN, NULL = ({"type": name} for name in ("string", "integer", "number", "boolean", "null"))
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
CLOSED = {"additionalProperties": False}


def obj(*required, **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def array(items):
    return {"type": "array", "items": items}


def either(*branches):
    return {"anyOf": list(branches)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def defs(**definitions):
    return {"$defs": definitions}


def doubling(levels):
    """Small as written, and 2 ** levels subschemas with its references written out."""
    steps = {f"d{n}": {"allOf": [ref(f"d{n + 1}"), ref(f"d{n + 1}")]} for n in range(levels)}
    return obj(a=ref("d0")) | defs(**steps, **{f"d{levels}": STRING})


def histories():
    for folder in sorted(shared("corpus", "releases").glob("*/")):
        releases = [json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")]
        yield folder.name, sorted(releases, key=lambda release: release["sequence"])


def recorded_schemas(key):
    tools = (tool for _, releases in histories() for release in releases for tool in release["tools"])
    return list({json.dumps(tool[key]): tool[key] for tool in tools if key in tool}.values())


def changed_schemas():
    """Server, new version, tool, direction, and the schema before and after."""
    for server, releases in histories():
        for old, new in pairwise(releases):
            known = {tool["name"]: tool for tool in old["tools"]}
            for tool in new["tools"]:
                for direction in ("input", "output"):
                    before, after = (one.get(f"{direction}Schema") for one in (known.get(tool["name"], {}), tool))
                    if before and after and before != after:
                        yield server, new["version"], tool["name"], direction, before, after
