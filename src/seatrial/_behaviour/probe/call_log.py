"""What was called and what came of it, in words that are the same from run to run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.records import shape_in
from seatrial._behaviour.volatile import mask_volatile
from seatrial._calls.complaints import listed_values
from seatrial._calls.folders import Folders
from seatrial._calls.heuristics import stack_trace_in
from seatrial._calls.model import Ending, Result
from seatrial._calls.planner import Skipped
from seatrial._core.json_values import Json, JsonObject, map_strings, one_line
from seatrial._core.secrets import Secrets
from seatrial._core.text import shorten

_OUTCOMES = {Ending.ANSWER: "answer", Ending.CRASH: "crash", Ending.TIMEOUT: "hang"}
_KINDS = ("tool", "prompt", "resource", "template")
_VARYING = (
    (r"""(?<![\w/>:.~-])(?:/[^\s/'"`,:;()<>]+){2,}/?|\b[A-Za-z]:\\[^\s'"`,;()]+""", "<path>"),
    (r"\b(?=[\w-]*\d)(?=[\w-]*[A-Za-z])(?:0x[0-9a-f]{6,}|[0-9a-f]{8,}|[\w-]{20,})\b", "<id>"),
    (r"\b\d+(?:\.\d+)? ?(?:ms|s|seconds?)\b", "<duration>"),
    (r"\b\d\d:\d\d:\d\d(?:\.\d+)?\b", "<time>"),
    (r"(?<![\d.-])\d{4,}\b(?![.-]\d)", "<number>"),
)


class CallLog:
    """Writes the `probe` part of a report. It masks secrets itself, since it rewrites the texts that hold them."""

    def __init__(self, secrets: Secrets, folders: Folders) -> None:
        self._secrets, self._folders = secrets, folders
        self._places = {os.getcwd(): ".", os.path.expanduser("~"): "~"}

    def entries(
        self, observations: Iterable[Observation], records: Mapping[str, JsonObject], skipped: Iterable[Skipped]
    ) -> JsonObject:
        called = [self._entry(seen, records) for seen in observations if seen.results]
        not_called = [{**entry._asdict(), "reason": str(entry.reason)} for entry in skipped]
        return {
            key: sorted(entries, key=lambda entry: (_KINDS.index(entry["kind"]), entry["name"]))
            for key, entries in (("called", called), ("not_called", not_called))
        }

    def arguments(self, arguments: JsonObject) -> Json:
        """Without secrets, and without the paths of this run and this machine."""
        return map_strings(arguments, self._placeless)

    def _placeless(self, text: str) -> str:
        text = self._folders.masked(text)
        for place, name in self._places.items():
            if len(place) > 3 and place in text:
                text = re.sub(rf"{re.escape(place)}(?![\w.-])", name, text)
        return self._secrets.mask(text)

    def _entry(self, seen: Observation, records: Mapping[str, JsonObject]) -> JsonObject:
        examples = [one for one in seen.firsts if not (one.failed and one.case in seen.subject.spare)]
        errors: dict[str, JsonObject] = {}
        for result in (*examples, *seen.invalid):
            if not (result.succeeded or result.is_lost):
                error = self._error(result, one_line(seen.subject.item))
                errors.setdefault(error["message"], error)
        entry: JsonObject = {
            "kind": seen.subject.kind,
            "name": seen.subject.name,
            "examples": [
                self._call(result) | {"outcome": _OUTCOMES.get(result.ending, "error")} for result in examples
            ],
            "errors": list(errors.values()),
        }
        shape = shape_in(records.get(seen.subject.name, {})) if seen.subject.kind == "tool" else {}
        return entry | ({"shape": shape} if shape else {})

    def _call(self, result: Result) -> JsonObject:
        return {"label": result.case.label, "arguments": self.arguments(result.case.arguments)}

    def _error(self, result: Result, catalog: str) -> JsonObject:
        """An error may list the values that would do. Those that the catalog lacks are the user's data."""
        message = self.message(result)
        if data := [re.escape(value) for value in listed_values(message) if value not in catalog]:
            message = re.sub(
                rf"(?:(?<!\w)['\"`]?(?:{'|'.join(data)})['\"`]?(?!\w)(?:, |,? or )?)+", "<values>", message
            )
        code = (result.call.error or {}).get("code")
        return self._call(result) | {"message": message} | ({"code": code} if type(code) is int else {})

    def message(self, result: Result) -> str:
        """What a failed call said, without the parts that differ from run to run."""
        text = self._secrets.mask(result.complaint)[:20_000]
        if stack_trace_in(text):  # its frames are indented, and move with every edit
            text = "\n".join(line for line in text.splitlines() if not line.startswith((" ", "\t", "Traceback")))
        message = mask_volatile(" ".join(self._placeless(text[:2_000]).split()))
        for pattern, placeholder in _VARYING:
            message = re.sub(pattern, placeholder, message)
        return shorten(message, 300)
