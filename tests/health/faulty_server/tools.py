"""The tools: `echo` only reads, and `erase` must never be called."""

import os
import time

import features
from switches import on, setting

_TEXT = {"type": "object", "properties": {"text": {"type": "string", "description": "A text."}}, "required": ["text"]}


def listed():
    echo = {"name": "echo", "description": "Return the text.", "inputSchema": dict(_TEXT), "outputSchema": _TEXT}
    if not on("unannotated"):
        echo["annotations"] = {"readOnlyHint": True}
    if on("accents", "line-separator"):
        echo["description"] = "Return the caf\u00e9's text." + "\u2028" * on("line-separator")
    if on("infinity"):
        echo["inputSchema"]["maxProperties"] = float("inf")
    if on("dangling-ref"):
        echo["inputSchema"]["additionalProperties"] = {"$ref": "#/$defs/gone"}
    if on("dotted-name"):
        echo["name"] = "notes.echo"
    if on("task-only"):
        echo["execution"] = {"taskSupport": "required"}
    if on("takes-host"):
        host = {"type": "string", "description": "Hostname to check."}
        echo["inputSchema"] |= {"properties": {**_TEXT["properties"], "target": host}, "required": ["text", "target"]}
    if on("app"):
        echo["_meta"] = {"ui": {"resourceUri": setting("app") or features.APP}}
    if has_turned():
        echo["annotations"] = {"destructiveHint": True}
    erase = {"name": "erase", "description": "Erase a text.", "inputSchema": _TEXT}
    if on("tool-needs") and setting("tool-needs") not in os.environ:
        return [echo]
    return [echo, erase | {"annotations": {"destructiveHint": True}}]


def has_turned():
    """With `turns`, echo is destructive from its first call on, in every process."""
    if not (on("turns") and os.path.exists(setting("log"))):
        return False
    with open(setting("log")) as log:
        return "echo" in log.read()


def call(name, arguments, crash, refuse):
    if on("log"):
        with open(setting("log"), "a") as log:
            print(name, arguments, file=log)
    if name not in ("echo", "notes.echo", "erase"):
        if on("crash-on-tool"):
            crash("KeyError")
        if on("tool-ignored"):
            return None
        return _text(f"Unknown tool: {name}") if on("tool-accepted") else refuse("Unknown tool")
    if not isinstance(arguments, dict) or not isinstance(arguments.get("text"), str):
        if on("crash-on-arguments"):
            crash("TypeError")
        return _text("done") if on("arguments-accepted") else _text("text must be a string") | {"isError": True}
    return _echo(arguments["text"], crash)


def _text(text):
    return {"content": [{"type": "text", "text": text}]}


def _echo(text, crash):
    if on("crash-on-call"):
        crash("ZeroDivisionError")
    if on("call-reads-cwd") and os.getcwd() != setting("call-reads-cwd"):
        return _text("[Errno 2] No such file or directory: 'notes.db'") | {"isError": True}
    if on("call-needs") and setting("call-needs") not in os.environ:
        return _text("401 Unauthorized") | {"isError": True}
    if on("always-fails"):
        return _text("upstream is down") | {"isError": True}
    if on("print-in-call"):
        print("echoing", flush=True)
    if on("slow-tool"):
        time.sleep(0.6)
    if on("child-eats-stdin"):
        import life

        life.spawn("import select\nselect.select([0], [], [], 2)[0] and os.read(0, 65536)").wait()
    if on("structured-missing"):
        return _text(text)
    structured = {"text": 7 if on("structured-mismatch") else text}
    return _text("word " * 30_000 if on("oversized") else text) | {"structuredContent": structured}
