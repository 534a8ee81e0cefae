"""One file for each golden."""

from __future__ import annotations

import re
from pathlib import Path

from seatrial._behaviour.assertions import pattern_in
from seatrial._behaviour.golden.model import LAYOUT_NAMES, Golden, Scope, original_text, stored_text, with_texts
from seatrial._behaviour.golden.modes import Mode
from seatrial._behaviour.paths import AnswerPath
from seatrial._behaviour.requests import capabilities_in
from seatrial._core.escapes import indented
from seatrial._core.json_nodes import read_json_nodes
from seatrial._core.json_values import JsonObject
from seatrial._core.text import shorten, suggestion
from seatrial._core.yaml_nodes import Node

GOLDEN_FORMAT = "seatrial-golden/1"

_AGAIN = "Restore the file from git, or delete it and run `seatrial golden save` again."
_SETTINGS = {
    "mode": Mode,
    "allow": tuple[AnswerPath, ...],
    "mask_timestamps": bool,
    "mask_uuids": bool,
    "description": str,
    "scope": Scope,
}


def file_name(golden: Golden) -> str:
    """A file name that is safe on every system. Only the file's content says which call it is for."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', golden.tool).strip('-')[:80] or 'tool'}-{golden.call_id}.json"


def settings_of(golden: Golden) -> JsonObject:
    optional = {
        "allow": [path.text for path in golden.allow],
        "mask": list(golden.mask),
        "capabilities": list(golden.capabilities),
        "scope": golden.scope if golden.scope != "result" else "",
    }
    return {
        "tool": golden.tool,
        "args": golden.args,
        **({"description": golden.description} if golden.description else {}),
        "mode": golden.mode,
        "mask_timestamps": golden.mask_timestamps,
        "mask_uuids": golden.mask_uuids,
        **{key: value for key, value in optional.items() if value},
    }


def golden_text(golden: Golden) -> str:
    document = {"format": GOLDEN_FORMAT, **settings_of(golden), "result": with_texts(golden.result, stored_text)}
    return indented(document)


def load_golden(path: Path) -> Golden:
    root = read_json_nodes(path)
    _check_format(root)
    entries = root.mapping(("format", "tool", "args", "result", "mask", "capabilities", *_SETTINGS))
    for key in ("tool", "result"):
        if key not in entries:
            raise root.error(f"the golden has no {key!r}", hint=_AGAIN)
    _check_result(entries["result"])
    return Golden(
        tool=entries["tool"].text(),
        args={name: node.value for name, node in entries["args"].mapping().items()} if "args" in entries else {},
        result=with_texts(entries["result"].value, original_text, kinds=(dict, list)),
        mask=tuple(map(pattern_in, entries["mask"].items())) if "mask" in entries else (),
        capabilities=capabilities_in(entries["capabilities"]) if "capabilities" in entries else (),
        **{key: entries[key].read(kind) for key, kind in _SETTINGS.items() if key in entries},
    )


def _check_format(root: Node) -> None:
    entries = root.content if isinstance(root.content, dict) else {}
    if "outputs" in entries and "format" not in entries:
        hint = "Convert it with `seatrial init --from bellwether.yaml`."
        raise root.error("this is Bellwether's golden file", hint=hint)
    if "format" not in entries:
        raise root.error(
            "this is not a golden: it has no format", hint="Keep other files out of the folder of goldens."
        )
    if (name := entries["format"].text()) != GOLDEN_FORMAT:
        hint = "Upgrade seatrial." if name.startswith("seatrial-golden/") else "Keep other files out of the folder."
        raise entries["format"].error(
            f"this release does not read goldens of the format {shorten(name, 40)}", hint=hint
        )


def _check_result(result: Node) -> None:
    entries = result.mapping(("isError", "content", "structuredContent"))
    if "content" not in entries:
        raise result.error("the result has no 'content'", hint=_AGAIN)
    if "isError" in entries:
        entries["isError"].read(bool)
    holders = list(entries["content"].content) if isinstance(entries["content"].content, list) else []
    for holder in holders:
        parts = holder.content if isinstance(holder, Node) and isinstance(holder.content, dict) else {}
        holders += [parts["resource"]] if "resource" in parts else []
        if "text" in parts:
            _check_text(parts["text"])


def _check_text(text: Node) -> None:
    if not isinstance(text.content, dict):
        for line in text.content if isinstance(text.content, list) else [text]:
            line.text()
        return
    entries = text.mapping(("layout", "json"))
    if len(entries) < 2:
        raise text.error("a text that holds JSON needs both 'layout' and 'json'", hint=_AGAIN)
    if (layout := entries["layout"].text()) not in LAYOUT_NAMES:
        hint = suggestion(layout, LAYOUT_NAMES, "layouts")
        raise entries["layout"].error(f"there is no layout {shorten(layout, 40)!r}", hint=hint)
