"""Judge the result of one tool call."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import Json, JsonObject, one_line, pointer, pointer_parts
from seatrial._core.rules import Rule, register
from seatrial._core.text import listing, shorten
from seatrial._health.catalog.entry import escaped, quoted_at
from seatrial._health.catalog.surrogates import lone_surrogates
from seatrial._health.clients import limits
from seatrial._health.results_formats import with_formats_as_patterns
from seatrial._protocol.revisions import is_modern
from seatrial._protocol.shapes import result_problems
from seatrial._schema.validation import Problem, SchemaError, Validator

SHAPE = register(
    "results.shape",
    Severity.BREAKING,
    why="The official clients validate each result, and fail the call although the tool has done its work. What "
    "today's clients all let through is a warning.",
    fix='Return {"content": [{"type": "text", "text": "..."}]}, with each field in the type that the specification '
    "gives. Leave absent fields out instead of sending null.",
    spec="2025-11-25/server/tools#tool-result",
)
BASE64 = register(
    "results.base64",
    Severity.BREAKING,
    why="The TypeScript clients fail a call whose image, audio or blob is not plain base64.",
    fix="Send the bytes in standard base64: no data: prefix, no URL-safe alphabet, and in Python no b'...' around it.",
    spec="2025-11-25/server/tools#image-content",
)
LONE_SURROGATE = register(
    "results.lone-surrogate",
    Severity.BREAKING,
    why="Half of a UTF-16 pair is no character. The Python SDK loses the call over it, and model APIs refuse every "
    "later prompt of the conversation.",
    fix="Cut strings on code points: in JavaScript, Array.from(text).slice(0, n).join(''), or text.toWellFormed().",
    spec="2025-11-25/basic/transports",
)
STRUCTURED_MISSING = register(
    "results.structured-missing",
    Severity.BREAKING,
    why="Every official client fails a call that succeeds without structuredContent when the tool declares an "
    "outputSchema. The server's own log shows a success.",
    fix="Return structuredContent on every success, set isError on failures, or drop the outputSchema.",
    spec="2025-11-25/server/tools#output-schema",
)
STRUCTURED_MISMATCH = register(
    "results.structured-mismatch",
    Severity.BREAKING,
    why="The official clients fail a call whose structuredContent breaks the tool's outputSchema. The TypeScript "
    "clients enforce `format` as well, and the SDK 1 checks failed calls too.",
    fix="Derive the schema and the data from one type. Leave structuredContent out of error results.",
    spec="2025-11-25/server/tools#output-schema",
)
STRUCTURED_UNCHECKED = register(
    "results.structured-unchecked",
    Severity.INFO,
    why="The outputSchema could not be used, so nothing is known about whether the result fits it.",
    fix="Correct the outputSchema; the catalog findings say how.",
)
CONTENT_EMPTY = register(
    "results.content-empty",
    Severity.INFO,
    why="Many hosts show the model only `content`, so it learns nothing from a result whose data or error is not "
    "there.",
    fix="Add a text block with the structured content as JSON, or with what went wrong.",
    spec="2025-11-25/server/tools#structured-content",
)
UNSERIALISED = register(
    "results.unserialised",
    Severity.WARNING,
    why="The text is what a language prints for an object that was never turned into JSON, or never awaited. The "
    "data is lost.",
    fix="Await the value, and pass it through JSON.stringify or json.dumps.",
)
IMAGE_TYPE = register(
    "results.image-type",
    Severity.WARNING,
    why="Hosts pass an image on under its declared mimeType, and a model API cannot read one that is empty or of "
    "another type.",
    fix="Take the mimeType from the bytes, not from a file name or a constant.",
    spec="2025-11-25/server/tools#image-content",
)
OVERSIZED = register(
    "results.oversized",
    Severity.WARNING,
    why="Hosts cut a long result or divert it to a file, so the model sees only part of it. Past 10 MiB the "
    "TypeScript clients drop a stdio connection, which is breaking.",
    fix="Page or filter the data, or return a resource link. Send images as image blocks, not as base64 in text.",
)

_MOST_OF_A_KIND = 5
_IMAGE_STARTS = {"iVBORw0KGg": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
_UNSERIALISED = ("[object Object]", "[object Promise]", "<coroutine object ", "<generator object ")


def result_findings(tool: JsonObject, result: Json, revision: str) -> list[Finding]:
    """The faults of one tools/call result, worst first. A place in a list appears as * in a finding's id."""
    call = _Call(tool, result)
    found = [*islice(_surrogate_findings(call), _MOST_OF_A_KIND), *_shape_findings(call, revision)]
    if isinstance(result, dict) and not (is_modern(revision) and result.get("resultType", "complete") != "complete"):
        if not any(fault.path.startswith("/structuredContent") or fault.path == "/isError" for fault in found):
            found += _structured_findings(call)
        found += [*_content_findings(call), *_size_findings(call)]
    return list(worst_first(found))


class _Call:
    def __init__(self, tool: JsonObject, result: Json) -> None:
        self.tool, self.result = tool, result
        content = result.get("content") if isinstance(result, dict) else None
        self.blocks = [block if isinstance(block, dict) else {} for block in content] if type(content) is list else []

    def finding(
        self, rule: Rule, path: str, message: str, *, severity: Severity | None = None, evidence: str = ""
    ) -> Finding:
        # Which row of live data is wrong differs from run to run; the finding's id must not.
        general = pointer("*" if part.isdecimal() else part for part in pointer_parts(path))
        return rule.finding(
            escaped(message),
            kind="tool",
            name=escaped(str(self.tool.get("name", ""))),
            path=escaped(general),
            evidence=evidence or quoted_at(self.result, path),
            severity=severity,
        )


def _place(path: str) -> str:
    return f"the result's {shorten(path[1:])}" if path else "the result"


def _surrogate_findings(call: _Call) -> Iterator[Finding]:
    for half in lone_surrogates(call.result):
        message = f"{_place(half.pointer)} holds a lone surrogate, half of a character"
        yield call.finding(LONE_SURROGATE, half.pointer, message, evidence=half.excerpt)


def _shape_findings(call: _Call, revision: str) -> Iterator[Finding]:
    for path, message, fatal in result_problems("tools/call", call.result, revision):
        is_data = path.endswith(("/data", "/blob")) and message.startswith('is "')
        if is_data:
            yield call.finding(BASE64, path, f"{_place(path)} is {_why_not_base64(call.result, path)}")
        else:
            yield call.finding(SHAPE, path, f"{_place(path)} {message}", severity=None if fatal else Severity.WARNING)


def _why_not_base64(value: Json, path: str) -> str:
    for part in pointer_parts(path):
        value = value[int(part) if isinstance(value, list) else part]
    if value.startswith("data:"):
        return "a data: URI, not bare base64"
    if value.startswith("b'"):
        return "the repr of Python bytes, not base64"
    is_url_safe = value.rstrip("=").replace("-", "").replace("_", "").isalnum() and ("-" in value or "_" in value)
    return "in the URL-safe alphabet, not standard base64" if is_url_safe else "not base64"


def _structured_findings(call: _Call) -> Iterator[Finding]:
    schema, failed = call.tool.get("outputSchema"), call.result.get("isError") is True
    if not isinstance(schema, dict):
        return
    if "structuredContent" not in call.result:
        if not failed:
            message = "declares an outputSchema, but succeeded without structuredContent"
            yield call.finding(STRUCTURED_MISSING, "", message)
        return
    try:
        problems = _violations(schema, call.result["structuredContent"])
    except SchemaError as error:
        yield call.finding(STRUCTURED_UNCHECKED, "", f"its structuredContent was not checked: {error.message}")
        return
    subject = "the structuredContent of its error result" if failed else "its structuredContent"
    for problem in problems:
        path = f"/structuredContent{problem.pointer}"
        if problem.kind == "too-large":
            yield call.finding(STRUCTURED_UNCHECKED, "", f"{subject} was not checked: {problem.message}")
        else:
            where = f" at {shorten(problem.pointer)}" if problem.pointer else ""
            yield call.finding(
                STRUCTURED_MISMATCH, path, f"{subject} breaks the outputSchema{where}: {problem.message}"
            )


def _violations(schema: JsonObject, value: Json) -> list[Problem]:
    if problems := Validator(schema).violations(value, most=_MOST_OF_A_KIND):
        return problems
    strict, formats = with_formats_as_patterns(schema)
    problems = Validator(strict).violations(value, most=_MOST_OF_A_KIND) if formats else []

    def worded(problem: Problem) -> Problem:
        name = next((name for pattern, name in formats.items() if pattern in problem.message), "")
        demand = f'in the format "{name}"' if name else "in its declared format"
        return problem._replace(message=f"it is not {demand}, which the TypeScript clients enforce")

    return [worded(problem) for problem in problems]


def _content_findings(call: _Call) -> Iterator[Finding]:
    for index, block in enumerate(call.blocks):
        text, data, declared = block.get("text"), block.get("data"), block.get("mimeType")
        if isinstance(text, str) and text.startswith(_UNSERIALISED):
            yield call.finding(UNSERIALISED, f"/content/{index}/text", "its text is an object's placeholder, not data")
        if block.get("type") == "image" and isinstance(data, str) and isinstance(declared, str):
            actual = next((kind for start, kind in _IMAGE_STARTS.items() if data.startswith(start)), None)
            if not data:
                yield call.finding(IMAGE_TYPE, f"/content/{index}/data", "its image is empty")
            elif actual and actual != declared.lower().partition(";")[0].replace("apng", "png"):
                yield call.finding(IMAGE_TYPE, f"/content/{index}/mimeType", f"its image is really {actual}")
    if call.result.get("content") == []:
        structured = call.result.get("structuredContent")
        if call.result.get("isError") is True:
            yield call.finding(CONTENT_EMPTY, "/content", "its error result does not say what went wrong")
        # The Python SDK answers so for an empty list or None, and then nothing is lost.
        elif any(structured.values()) if isinstance(structured, dict) else structured:
            yield call.finding(CONTENT_EMPTY, "/content", "its data is only in structuredContent")


def _size_findings(call: _Call) -> Iterator[Finding]:
    size = len(one_line(call.result).encode("utf-8", "replace"))
    buffer = limits.STDIO_MESSAGE_BYTES
    if size > buffer.value:
        message = f"its result has {size:,} bytes; over stdio, {buffer.client} disconnects past {buffer.value:,}"
        yield call.finding(OVERSIZED, "", message, severity=Severity.BREAKING)
        return
    holders = (block["resource"] if isinstance(block.get("resource"), dict) else block for block in call.blocks)
    length = sum(len(holder["text"]) for holder in holders if isinstance(holder.get("text"), str))
    if "structuredContent" in call.result:  # hosts pass on one of the two forms
        length = length or len(one_line(call.result["structuredContent"]))
    claude, gemini = limits.CLAUDE_RESULT_CHARACTERS, limits.GEMINI_RESULT_CHARACTERS
    meta = call.tool.get("_meta")
    if isinstance(meta, dict) and type(raised := meta.get(limits.CLAUDE_RESULT_KEY)) is int:
        claude = claude._replace(value=min(max(raised, claude.value), limits.CLAUDE_RESULT_CEILING))
    if past := limits.exceeded((gemini, claude), length):
        most = listing(f"{limit.value:,} in {limit.client}" for limit in past)
        message = f"its result has {length:,} characters of text, past the limit of {most}"
        yield call.finding(OVERSIZED, "", message, severity=None if claude in past else Severity.INFO)
