"""One call: the Case that is sent, and the Result that says how it ended."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Literal, NamedTuple
from urllib.parse import quote

from seatrial._calls.answers import content_of, is_error, text_of, texts_of
from seatrial._calls.complaints import Complaint
from seatrial._calls.forms import Answers
from seatrial._calls.heuristics import asks_to_slow_down, reads_as_failure, says_nothing_was_found
from seatrial._calls.names import subject_entity, word_set, words_of
from seatrial._calls.rows import Path, Row, rows_in
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.revisions import MISSING_CAPABILITY
from seatrial._protocol.session import needs_input

Kind = Literal["tool", "prompt", "resource", "template"]

UNKNOWN_TOOL = "seatrial_no_such_tool"

# How well a value fits a parameter.
PROVEN = 101  # it has worked for a parameter of this name
CERTAIN = 95  # the names leave no doubt, so a refusal of it is a fault
LIKELY = 58  # worth a call before any guess is

_NOT_DECLARED = r"(?i)client (?:does not support|did not declare)[\w ]{0,20} (?:elicitation|sampling|roots)"
_LABELS = word_set("type kind level severity")
_FAILURES = word_set("error exception failure traceback stderr")  # a tool about these rightly answers with one
_LOGS = word_set("log output stdout console trace transcript")
_ABOUT_A_FAILURE = word_set(
    "error code status detail reason message hint suggestion tip type cause request url path id tool time timestamp"
)
_TEMPLATE_PART = r"\{([+#./;?&]?)([^{}]*)\}"
_OPTIONAL_PARTS = ("?", "&", "#", ";")  # the operators whose part of a URI may be left out


class Purpose(Enum):
    """Why a call is made, which decides the leave that it needs and the rules that read it."""

    VALID = auto()  # arguments that the schema allows
    FOLLOW_UP = auto()  # the same, with values that were learned
    BOUNDARY = auto()  # a call that worked, with one thing changed that the schema allows
    CANARY = auto()  # one with a value that shows if it reaches outside its bounds
    INVALID = auto()  # arguments that the schema refuses
    UNKNOWN = auto()  # a tool that does not exist
    PROPOSED = auto()  # by a language model
    WRITTEN = auto()  # by the user, in a golden, contract or scenario


class Source(Enum):
    """Where an argument's value came from."""

    MADE_UP = auto()
    FRESH = auto()  # made up, and new in each call, so that it names nothing yet and can be looked for afterwards
    CATALOG = auto()  # a default, an enum's member, or an example in a description
    GIVEN = auto()  # the user's settings
    PAGING = auto()
    ANSWER = auto()
    COMPLETION = auto()
    LISTED_IN_ERROR = auto()
    EXAMPLE_IN_ERROR = auto()
    SERVER = auto()  # its command line, variables or list of resources
    FILES = auto()  # the folders that it was given
    RECORDED = auto()  # real traffic


class Origin(NamedTuple):
    """A value, and what is known about it."""

    value: Json
    source: Source
    fit: int = 0  # how well it suits the parameter
    column: str = ""  # the same for the values of one field in one list
    row: Row | None = None
    field: str = ""
    producer: Case | None = None  # the call whose answer held it
    rank: int = 0  # its fit, less what has since spoken against it

    @property
    def is_learned(self) -> bool:
        """Whether it is the user's data, which must not be stored, and which only some tools may get."""
        return self.source not in (Source.MADE_UP, Source.FRESH, Source.CATALOG, Source.GIVEN)

    @property
    def is_guess(self) -> bool:
        """Whether we invented it, or have little reason to think that it belongs where it was put."""
        is_from_data = self.source in (Source.ANSWER, Source.SERVER, Source.FILES)
        return self.source in (Source.MADE_UP, Source.FRESH) or (is_from_data and self.fit < LIKELY)


@dataclass(frozen=True)
class Case:
    """One request to a tool, prompt, resource or resource template."""

    name: str
    arguments: JsonObject
    purpose: Purpose = Purpose.VALID
    label: str = ""  # tells it from the other cases of the same tool, as in "minimal" or "wrong-type"
    kind: Kind = "tool"
    parameter: str = ""  # the one that is wrong, missing or changed
    bare: bool = False  # the request has no `arguments` at all
    answers: Answers | None = None  # to what the server asks during the call
    origins: Mapping[Path, Origin] = field(default_factory=dict, compare=False, repr=False)  # by place, where known

    @cached_property
    def key(self) -> str:
        """What tells this request from the others to the same subject."""
        return "" if self.bare else one_line(self.arguments, sort_keys=True)

    def request(self) -> tuple[str, JsonObject]:
        """The method and its params."""
        if self.kind in ("resource", "template"):
            return "resources/read", {
                "uri": _expanded(self.name, self.arguments) if self.kind == "template" else self.name
            }
        params = {"name": self.name} if self.bare else {"name": self.name, "arguments": self.arguments}
        return "tools/call" if self.kind == "tool" else "prompts/get", params


class Ending(Enum):
    """How a call ended."""

    ANSWER = auto()
    UNMARKED_ERROR = auto()  # a result without isError whose text only tells of a failure
    TOOL_ERROR = auto()  # a result with isError
    RPC_ERROR = auto()
    HTTP_ERROR = auto()  # a status from 400 to 499, and no JSON-RPC reply
    NEEDS_INPUT = auto()  # it still asks for input when we stop answering
    CRASH = auto()
    TIMEOUT = auto()
    NOT_ALLOWED = auto()  # not sent
    NO_SERVER = auto()  # not sent, since the server did not start again


@dataclass(frozen=True, eq=False)
class Result:
    """A case and what came of it."""

    case: Case
    ending: Ending
    sent: Call | None = None
    stderr: str = ""  # what a stdio server wrote during a call that did not succeed
    reason: str = ""  # why it was not sent
    stand_in: tuple[str, str] = ("", "")  # a text that was sent, and what the case has in its place

    @classmethod
    def of(cls, case: Case, call: Call, stderr: str = "") -> Result:
        """Classify a call that is over."""
        return cls(case, _ending(case, call), call, stderr)

    @property
    def call(self) -> Call:
        assert self.sent is not None, "the case was not sent"
        return self.sent

    @property
    def succeeded(self) -> bool:
        return self.ending is Ending.ANSWER

    @property
    def claims_success(self) -> bool:
        """Whether a client would take it for a success, whatever its text says."""
        return self.ending in (Ending.ANSWER, Ending.UNMARKED_ERROR)

    @property
    def is_lost(self) -> bool:
        return self.ending in (Ending.CRASH, Ending.TIMEOUT)

    @property
    def failed(self) -> bool:
        """Whether the server turned it down, for another reason than our pace."""
        return self.sent is not None and not (self.succeeded or self.is_lost or self.is_throttled)

    @cached_property
    def is_throttled(self) -> bool:
        """Whether the server asks for fewer calls."""
        if self.sent is None or self.succeeded or self.is_lost:
            return False
        return (self.sent.exchange is not None and self.sent.exchange.status == 429) or asks_to_slow_down(
            self.complaint
        )

    @cached_property
    def complaint(self) -> str:
        """What the server says went wrong."""
        call = self.call
        if call.error is not None:
            return str(call.error.get("message", ""))
        if not call.answered:
            return what_happened(call)
        if self.ending is Ending.NEEDS_INPUT:
            return "it keeps asking for input"
        structured = call.result.get("structuredContent") if isinstance(call.result, dict) else None
        return text_of(call.result) or ("" if structured is None else one_line(structured))

    @cached_property
    def said(self) -> Complaint:
        """What the server's words mean, for a call that failed or found nothing."""
        return Complaint(
            self.complaint.replace(*self.stand_in), self.case.arguments, (self.call.error or {}).get("code")
        )

    @cached_property
    def rows(self) -> list[Row]:
        return rows_in(self.reply, subject_entity(self.case.name)) if self.succeeded else []

    @cached_property
    def tells_of_absence(self) -> bool:
        """Whether it succeeded with one short line that says that something is not there."""
        text = content_of(self.reply) if self.succeeded else None
        if not isinstance(text, str) or not 0 < len(text) <= 300 or "\n" in text.strip():
            return False
        return says_nothing_was_found(text) or self.said.is_not_found

    @cached_property
    def has_data(self) -> bool:
        """Whether it succeeded with more than an empty list, or word that nothing was found."""
        if not self.succeeded or self.tells_of_absence:
            return False
        content = content_of(self.reply)
        if isinstance(content, dict):
            lists = [value for value in content.values() if isinstance(value, list)]
            is_a_thing = any(row.identifiers() for row in self.rows[:1])
            return bool(content) and (not lists or any(lists) or is_a_thing)
        blocks = self.reply.get("content") if isinstance(self.reply, dict) else None
        return bool(content) or (content == "" and bool(blocks) and not list(texts_of(self.reply)))  # such as an image

    @property
    def reply(self) -> Json:
        """The result or the error, as the server sent it."""
        return self.call.result if self.call.error is None else self.call.error


def _ending(case: Case, call: Call) -> Ending:
    if not call.answered:
        if call.exchange is not None and 400 <= call.exchange.status < 500:
            return Ending.HTTP_ERROR
        return Ending.TIMEOUT if call.outcome == "timeout" else Ending.CRASH
    if call.outcome == "error":
        return Ending.RPC_ERROR
    if needs_input(call):
        return Ending.NEEDS_INPUT
    if is_error(call.result):
        return Ending.TOOL_ERROR
    may_hide_one = case.kind == "tool" and _FAILURES.isdisjoint(subject_entity(case.name)[-1:])
    if not (may_hide_one and reads_as_failure(call.result, list(case.arguments.values()))):
        return Ending.ANSWER
    text = text_of(call.result)
    return Ending.ANSWER if _was_asked_for(case, text) or _is_stored_text(case, text) else Ending.UNMARKED_ERROR


def _was_asked_for(case: Case, text: str) -> bool:
    """Whether a text starts with the label that the call chose, as "Error: disk full" does for `level: error`."""
    label, _, rest = text.partition(":")
    is_chosen = any(
        not _LABELS.isdisjoint(words_of(name)[-1:]) and str(value).lower() == label.strip("[] ").lower()
        for name, value in case.arguments.items()
    )
    return is_chosen and not ((said := Complaint(rest, {})).is_refusal or said.is_defect or said.is_outage)


def _is_stored_text(case: Case, text: str) -> bool:
    """Whether the words of failure are a listed thing's own: its log, or its title, as listed or above its fields."""
    rows = [origin.row for origin in case.origins.values() if origin.row and origin.fit >= LIKELY]
    opening = set(words_of(text.strip().partition("\n")[0][:200]))
    is_log = not _LOGS.isdisjoint(subject_entity(case.name)[-1:]) and "\n" in text.strip()
    keys = (words_of(key) for key in re.findall(r"\n\W{0,4}([A-Za-z ]{1,24})\**: ", text[:2_000]))
    is_record = sum(map(_ABOUT_A_FAILURE.isdisjoint, keys)) > 1
    return any(
        is_log or is_record or (len(opening) > 1 and opening <= set(words_of(one_line(row.fields)))) for row in rows
    )


def lacks_capability(result: Result) -> bool:
    """Whether the call was refused since its client did not declare a capability, by code or in an SDK's words."""
    if not result.failed:
        return False
    has_code = (result.call.error or {}).get("code") == MISSING_CAPABILITY
    return has_code or bool(re.search(_NOT_DECLARED, str(result.reply)))


def template_variables(template: str) -> list[str]:
    """The variables that a URI of this RFC 6570 template must fill."""
    parts = re.findall(_TEMPLATE_PART, template)
    return sorted({name for operator, text in parts if operator not in _OPTIONAL_PARTS for name in _names(text)})


def _names(text: str) -> list[str]:
    return [name.strip().rstrip("*").partition(":")[0] for name in text.split(",")]


def _expanded(template: str, values: JsonObject) -> str:
    """The URI, without the template's query and fragment."""

    def part(match: re.Match[str]) -> str:
        operator, text = match.groups()
        if operator in _OPTIONAL_PARTS:
            return ""
        safe = "/:" if operator == "+" or text.endswith("*") else ""
        words = [quote(str(values[name]), safe=safe, errors="replace") for name in _names(text)]
        return "".join(operator + word for word in words) if operator in ("/", ".") else ",".join(words)

    return re.sub(_TEMPLATE_PART, part, template)
