"""Rules for the result of one tool call."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import cached_property

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import Json, JsonObject, one_line, pointer, pointer_parts
from seatrial._core.rules import Evidence, judge, rule
from seatrial._core.text import listing, shorten
from seatrial._health.catalog.entry import NULL_CAUSES, evidence_at, value_at
from seatrial._health.catalog.surrogates import lone_surrogates
from seatrial._health.clients import limits
from seatrial._protocol.revisions import is_modern
from seatrial._protocol.shapes import result_problems
from seatrial._schema.validation import Problem, SchemaError, Validator
from seatrial._schema.walk import subschemas

_MOST_OF_A_KIND = 5
_IMAGE_STARTS = {"iVBORw0KGg": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
_UNSERIALISED = ("[object Object]", "[object Promise]", "<coroutine object ", "<generator object ")
# A server that gets resultType wrong here does so in its lists and its handshake too.
_RESULT_TYPE_CAUSES = ("catalog.list-shape", "handshake.malformed")

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)"
# The formats that the TypeScript clients enforce, though JSON Schema does not. Each pattern takes all that
# ajv-formats takes and a little more, so a value that fails here surely fails there.
_FORMAT_PATTERNS = {
    "date": f"^{_DATE}$",
    "time": f"^{_TIME}$",
    "date-time": rf"^{_DATE}[Tt\s]{_TIME}$",
    "duration": "^P[0-9YMWDTHS]+$",
    "email": r"^[^\s@]+@[^\s@.]+\.[^\s@]+$",
    "uri": "^[A-Za-z][A-Za-z0-9+.-]*:[!-~]*$",
    "uuid": "^([Uu][Rr][Nn]:[Uu][Uu][Ii][Dd]:)?[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$",
    "ipv4": r"^\d{1,3}(\.\d{1,3}){3}$",
}


def result_findings(tool: JsonObject, result: Json, revision: str) -> list[Finding]:
    """The faults of one tools/call result, worst first. A place in a list appears as * in a finding's id."""
    return list(worst_first(judge(ToolResult(tool, result, revision))))


class ToolResult:
    """One result of tools/call, and the tool that gave it."""

    def __init__(self, tool: JsonObject, result: Json, revision: str) -> None:
        self.tool, self.result = tool, result
        self.surrogates = lone_surrogates(result)[:_MOST_OF_A_KIND]
        self.mismatches = result_problems("tools/call", result, revision)
        # A result that asks for input, or is no object, has no content to judge.
        self.is_complete = isinstance(result, dict) and (
            not is_modern(revision) or result.get("resultType", "complete") == "complete"
        )
        self.body: JsonObject = result if self.is_complete else {}
        self.failed = self.body.get("isError") is True
        content = self.body.get("content")
        self.blocks = [block if isinstance(block, dict) else {} for block in content] if type(content) is list else []

    def evidence(self, path: str, message: str, severity: Severity | None = None, *, quote: str = "") -> Evidence:
        found = evidence_at(self.result, path, message, severity, name=str(self.tool.get("name", "")), quote=quote)
        # Which row of live data is wrong differs from run to run; the finding's id must not.
        return found._replace(path=pointer("*" if part.isdecimal() else part for part in pointer_parts(found.path)))

    @cached_property
    def output_schema(self) -> JsonObject | None:
        """The schema to hold the result against; None if there is none, or the result is too malformed for it."""
        faults = [*(half.pointer for half in self.surrogates), *(found.pointer for found in self.mismatches)]
        is_malformed = any(path.startswith("/structuredContent") or path == "/isError" for path in faults)
        schema = self.tool.get("outputSchema")
        return schema if isinstance(schema, dict) and self.is_complete and not is_malformed else None

    @cached_property
    def violations(self) -> list[Problem]:
        """Where structuredContent breaks the schema. A problem of any kind but "value" says why it was not checked."""
        if self.output_schema is None or "structuredContent" not in self.body:
            return []
        try:
            return _violations(self.output_schema, self.body["structuredContent"])
        except SchemaError as error:
            return [Problem("invalid", "", error.message)]


def _violations(schema: JsonObject, value: Json) -> list[Problem]:
    if problems := Validator(schema).violations(value, most=_MOST_OF_A_KIND):
        return problems
    strict, formats = _with_formats_as_patterns(schema)
    problems = Validator(strict).violations(value, most=_MOST_OF_A_KIND) if formats else []

    def worded(problem: Problem) -> Problem:
        name = next((name for pattern, name in formats.items() if pattern in problem.message), "")
        demand = f'in the format "{name}"' if name else "in its declared format"
        return problem._replace(message=f"it is not {demand}, which the TypeScript clients enforce")

    return [worded(problem) for problem in problems]


def _with_formats_as_patterns(schema: JsonObject) -> tuple[JsonObject, dict[str, str]]:
    """A copy in which each enforced format is also a pattern, and the format that each of those patterns stands for."""
    strict = copy.deepcopy(schema)
    used: dict[str, str] = {}
    for _, node in list(subschemas(strict)):
        name = node.get("format")
        if isinstance(name, str) and name in _FORMAT_PATTERNS:
            node["allOf"] = [*node.get("allOf", ()), {"pattern": _FORMAT_PATTERNS[name]}]
            used[_FORMAT_PATTERNS[name]] = name
    return strict, used


def _place(path: str) -> str:
    return f"the result's {shorten(path[1:])}" if path else "the result"


@rule(
    "results.lone-surrogate",
    Severity.BREAKING,
    on=ToolResult,
    why="Half of a UTF-16 pair is no character. The Python SDK loses the call over it, and model APIs refuse every "
    "later prompt of the conversation.",
    fix="Cut strings on code points: in JavaScript, Array.from(text).slice(0, n).join(''), or text.toWellFormed().",
    spec="2025-11-25/basic/transports",
)
def lone_surrogate(call: ToolResult) -> Iterator[Evidence]:
    for half in call.surrogates:
        message = f"{_place(half.pointer)} holds a lone surrogate, half of a character"
        yield call.evidence(half.pointer, message, quote=half.excerpt)


@rule(
    "results.shape",
    Severity.BREAKING,
    on=ToolResult,
    why="The official clients validate each result, and fail the call although the tool has done its work. What "
    "today's clients all let through is a warning.",
    fix='Return {"content": [{"type": "text", "text": "..."}]}, with each field in the type that the specification '
    "gives. Leave absent fields out instead of sending null.",
    spec="2025-11-25/server/tools#tool-result",
)
def shape(call: ToolResult) -> Iterator[Evidence]:
    for mismatch in call.mismatches:
        if not _is_encoded_data(call, path := mismatch.pointer):
            severity = None if mismatch.fatal else Severity.WARNING
            found = call.evidence(path, f"{_place(path)} {mismatch.message}", severity)
            yield found._replace(causes=found.causes + _RESULT_TYPE_CAUSES) if path == "/resultType" else found


@rule(
    "results.base64",
    Severity.BREAKING,
    on=ToolResult,
    why="The TypeScript clients fail a call whose image, audio or blob is not plain base64.",
    fix="Send the bytes in standard base64: no data: prefix, no URL-safe alphabet, and in Python no b'...' around it.",
    spec="2025-11-25/server/tools#image-content",
)
def base64(call: ToolResult) -> Iterator[Evidence]:
    for mismatch in call.mismatches:
        if _is_encoded_data(call, path := mismatch.pointer):
            yield call.evidence(path, f"{_place(path)} is {_why_not_base64(value_at(call.result, path))}")


def _is_encoded_data(call: ToolResult, path: str) -> bool:
    return path.endswith(("/data", "/blob")) and isinstance(value_at(call.result, path), str)


def _why_not_base64(value: str) -> str:
    if value.startswith("data:"):
        return "a data: URI, not bare base64"
    if value.startswith("b'"):
        return "the repr of Python bytes, not base64"
    is_url_safe = value.rstrip("=").replace("-", "").replace("_", "").isalnum() and ("-" in value or "_" in value)
    return "in the URL-safe alphabet, not standard base64" if is_url_safe else "not base64"


@rule(
    "results.structured-missing",
    Severity.BREAKING,
    on=ToolResult,
    why="Every official client fails a call that succeeds without structuredContent when the tool declares an "
    "outputSchema. The server's own log shows a success.",
    fix="Return structuredContent on every success, set isError on failures, or drop the outputSchema.",
    spec="2025-11-25/server/tools#output-schema",
)
def structured_missing(call: ToolResult) -> Iterator[Evidence]:
    if call.output_schema is not None and "structuredContent" not in call.body and not call.failed:
        yield call.evidence("", "declares an outputSchema, but succeeded without structuredContent")


@rule(
    "results.structured-mismatch",
    Severity.BREAKING,
    on=ToolResult,
    why="The official clients fail a call whose structuredContent breaks the tool's outputSchema. The TypeScript "
    "clients enforce `format` as well, and the SDK 1 checks failed calls too.",
    fix="Derive the schema and the data from one type. Leave structuredContent out of error results.",
    spec="2025-11-25/server/tools#output-schema",
)
def structured_mismatch(call: ToolResult) -> Iterator[Evidence]:
    subject = "the structuredContent of its error result" if call.failed else "its structuredContent"
    for problem in call.violations:
        if problem.kind == "value":
            path = f"/structuredContent{problem.pointer}"
            where = f" at {shorten(problem.pointer)}" if problem.pointer else ""
            found = call.evidence(path, f"{subject} breaks the outputSchema{where}: {problem.message}")
            # A union's complaint points at the whole value, however deep the null lies.
            yield found._replace(causes=NULL_CAUSES) if _holds_null(value_at(call.result, path)) else found


def _holds_null(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_null, value.values() if isinstance(value, dict) else value))
    return value is None


@rule(
    "results.structured-unchecked",
    Severity.INFO,
    on=ToolResult,
    why="The outputSchema could not be used, so nothing is known about whether the result fits it.",
    fix="Correct the outputSchema; the catalog findings say how.",
)
def structured_unchecked(call: ToolResult) -> Iterator[Evidence]:
    for problem in call.violations:
        if problem.kind != "value":
            yield call.evidence("", f"its structuredContent was not checked: {problem.message}")


@rule(
    "results.unserialised",
    Severity.WARNING,
    on=ToolResult,
    why="The text is what a language prints for an object that was never turned into JSON, or never awaited. The "
    "data is lost.",
    fix="Await the value, and pass it through JSON.stringify or json.dumps.",
)
def unserialised(call: ToolResult) -> Iterator[Evidence]:
    for index, block in enumerate(call.blocks):
        if isinstance(text := block.get("text"), str) and text.startswith(_UNSERIALISED):
            yield call.evidence(f"/content/{index}/text", "its text is an object's placeholder, not data")


@rule(
    "results.image-type",
    Severity.WARNING,
    on=ToolResult,
    why="Hosts pass an image on under its declared mimeType, and a model API cannot read one that is empty or of "
    "another type.",
    fix="Take the mimeType from the bytes, not from a file name or a constant.",
    spec="2025-11-25/server/tools#image-content",
)
def image_type(call: ToolResult) -> Iterator[Evidence]:
    for index, block in enumerate(call.blocks):
        data, declared = block.get("data"), block.get("mimeType")
        if block.get("type") == "image" and isinstance(data, str) and isinstance(declared, str):
            actual = next((kind for start, kind in _IMAGE_STARTS.items() if data.startswith(start)), None)
            if not data:
                yield call.evidence(f"/content/{index}/data", "its image is empty")
            elif actual and actual != declared.lower().partition(";")[0].replace("apng", "png"):
                yield call.evidence(f"/content/{index}/mimeType", f"its image is really {actual}")


@rule(
    "results.content-empty",
    Severity.INFO,
    on=ToolResult,
    why="Many hosts show the model only `content`, so it learns nothing from a result whose data or error is not "
    "there.",
    fix="Add a text block with the structured content as JSON, or with what went wrong.",
    spec="2025-11-25/server/tools#structured-content",
)
def content_empty(call: ToolResult) -> Iterator[Evidence]:
    if call.body.get("content") == []:
        structured = call.body.get("structuredContent")
        if call.failed:
            yield call.evidence("/content", "its error result does not say what went wrong")
        # The Python SDK answers so for an empty list or None, and then nothing is lost.
        elif any(structured.values()) if isinstance(structured, dict) else structured:
            yield call.evidence("/content", "its data is only in structuredContent")


@rule(
    "results.oversized",
    Severity.WARNING,
    on=ToolResult,
    why="Hosts cut a long result or divert it to a file, so the model sees only part of it. Past 10 MiB the "
    "TypeScript clients drop a stdio connection, which is breaking.",
    fix="Page or filter the data, or return a resource link. Send images as image blocks, not as base64 in text.",
)
def oversized(call: ToolResult) -> Iterator[Evidence]:
    size = len(one_line(call.body).encode("utf-8", "replace"))
    buffer = limits.STDIO_MESSAGE_BYTES
    if size > buffer.value:
        message = f"its result has {size:,} bytes; over stdio, {buffer.client} disconnects past {buffer.value:,}"
        yield call.evidence("", message, Severity.BREAKING)
        return
    holders = (block["resource"] if isinstance(block.get("resource"), dict) else block for block in call.blocks)
    length = sum(len(holder["text"]) for holder in holders if isinstance(holder.get("text"), str))
    if "structuredContent" in call.body:  # hosts pass on one of the two forms
        length = length or len(one_line(call.body["structuredContent"]))
    claude, gemini = limits.CLAUDE_RESULT_CHARACTERS, limits.GEMINI_RESULT_CHARACTERS
    meta = call.tool.get("_meta")
    if isinstance(meta, dict) and type(raised := meta.get(limits.CLAUDE_RESULT_KEY)) is int:
        claude = claude._replace(value=min(max(raised, claude.value), limits.CLAUDE_RESULT_CEILING))
    if past := limits.exceeded((gemini, claude), length):
        most = listing(f"{limit.value:,} in {limit.client}" for limit in past)
        message = f"its result has {length:,} characters of text, past the limit of {most}"
        yield call.evidence("", message, None if claude in past else Severity.INFO)
