"""seatrial-timings.json. docs/latency.md describes it; every later release must read what this writes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from seatrial._behaviour.latency.verdict import Samples
from seatrial._core.errors import FileError
from seatrial._core.escapes import indented
from seatrial._core.files import json_from, read_text, write_atomic
from seatrial._core.json_values import Json
from seatrial._core.text import shorten, visible

TIMINGS_NAME = "seatrial-timings.json"

_FAMILY, _VERSION = "seatrial-timings", 1
_SAVE_AGAIN = "Restore it from git, or write it afresh with `seatrial baseline save --probe`."
_LISTS = {"calls": "samples_ms", "control": "control_ms", "pace": "pace_ms"}


class Timing(NamedTuple):
    arguments: str  # a digest, so that only the same call is compared
    samples: Samples


class Timings(NamedTuple):
    machine: str
    transport: str
    tools: Mapping[str, Timing]


def save_timings(timings: Timings, path: Path) -> None:
    tools = {
        name: {
            "arguments": arguments,
            "cpu_share": round(samples.cpu_share, 2),
            **{key: [max(round(ms, 3), 0.001) for ms in getattr(samples, field)] for field, key in _LISTS.items()},
        }
        for name, (arguments, samples) in sorted(timings.tools.items())
    }
    where = {"machine": timings.machine, "transport": timings.transport}
    text = indented({"format": f"{_FAMILY}/{_VERSION}", **where, "tools": tools})
    # A list of numbers takes one line, so that saving again makes a short diff.
    write_atomic(path, re.sub(r"\[\n[\d\s.,]+\]", lambda match: json.dumps(json.loads(match[0])), text))


def load_timings(path: Path) -> Timings:
    document = json_from(read_text(path), str(path), hint=_SAVE_AGAIN)
    stated = document.get("format") if isinstance(document, dict) else None
    version = re.fullmatch(rf"{_FAMILY}/([1-9]\d{{0,8}})", stated) if isinstance(stated, str) else None
    if version is None:
        raise FileError(f"{path} holds no timings: its format should be {_FAMILY}/{_VERSION}", hint=_SAVE_AGAIN)
    if int(version[1]) > _VERSION:
        raise FileError(f"{path} is in a newer format ({stated}) than this seatrial reads", hint="Upgrade seatrial.")

    def part(parent: Json, key: str, kind: type | tuple[type, ...], where: str = "") -> Json:
        value = parent.get(key) if isinstance(parent, dict) else None
        if not isinstance(value, kind) or (isinstance(value, list) and not all(map(_is_a_time, value))):
            raise FileError(f"{path} is damaged: {where}{key} is missing or of the wrong type", hint=_SAVE_AGAIN)
        return value

    tools = {}
    for name, entry in part(document, "tools", dict).items():
        where = f"tools.{visible(shorten(name, 100))}."
        lists = {field: part(entry, key, list, where) for field, key in _LISTS.items()}
        share = min(1.0, max(0.0, part(entry, "cpu_share", (int, float), where)))
        tools[name] = Timing(part(entry, "arguments", str, where), Samples(**lists, cpu_share=share))
    return Timings(part(document, "machine", str), part(document, "transport", str), tools)


def _is_a_time(value: Json) -> bool:
    return type(value) in (int, float) and 0 < value < 1e9
