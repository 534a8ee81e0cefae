"""Sound items, for tests to spoil in one way each."""

from seatrial._core.findings import Finding, Severity, one_per_cause

LEGACY, MODERN = "2025-11-25", "2026-07-28"
DRAFT_04 = "http://json-schema.org/draft-04/schema#"
DRAFT_07 = "http://json-schema.org/draft-07/schema#"


def holding(schema, **root):
    """An object schema with one property, `a`."""
    return {"type": "object", "properties": {"a": schema}, **root}


def tool(name="find", **fields):
    sound = {"name": name, "description": "Finds the notes that match.", "inputSchema": holding({"type": "string"})}
    return {key: value for key, value in (sound | fields).items() if value is not ...}


def taking(schema, **root):
    return tool(inputSchema=holding(schema, **root))


def giving(schema, **root):
    return tool(outputSchema=holding(schema, **root))


def graded(findings):
    return [f"{found.severity} {found.id}" for found in findings]


def is_dropped_beside(found, cause):
    """Whether a breaking finding of the rule `cause` explains `found`."""
    return found not in one_per_cause([found, Finding(id=cause, rule=cause, severity=Severity.BREAKING, message="")])
