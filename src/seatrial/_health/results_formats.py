"""The string formats that the TypeScript clients enforce in structured results, though JSON Schema does not."""

from __future__ import annotations

from seatrial._core.json_values import JsonObject
from seatrial._schema.walk import subschemas

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)"
# Each takes all that ajv-formats takes, and a little more, so a value that fails here surely fails there.
_PATTERNS = {
    "date": f"^{_DATE}$",
    "time": f"^{_TIME}$",
    "date-time": rf"^{_DATE}[Tt\s]{_TIME}$",
    "duration": "^P[0-9YMWDTHS]+$",
    "email": r"^[^\s@]+@[^\s@.]+\.[^\s@]+$",
    "uri": "^[A-Za-z][A-Za-z0-9+.-]*:[!-~]*$",
    "uuid": "^([Uu][Rr][Nn]:[Uu][Uu][Ii][Dd]:)?[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$",
    "ipv4": r"^\d{1,3}(\.\d{1,3}){3}$",
}


def with_formats_as_patterns(schema: JsonObject) -> tuple[JsonObject, dict[str, str]]:
    """A copy in which each enforced format is also a pattern, and the format that each of those patterns stands for."""
    import copy

    strict = copy.deepcopy(schema)
    used: dict[str, str] = {}
    for _, node in list(subschemas(strict)):
        name = node.get("format")
        if isinstance(name, str) and name in _PATTERNS:
            node["allOf"] = [*node.get("allOf", ()), {"pattern": _PATTERNS[name]}]
            used[_PATTERNS[name]] = name
    return strict, used
