"""What must be true of an answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

from seatrial._behaviour.paths import AnswerPath, Match, path_text
from seatrial._behaviour.volatile import lasting_data
from seatrial._calls.answers import parsed, text_of, texts_of
from seatrial._calls.names import Words
from seatrial._calls.rows import rows_in
from seatrial._core.excerpts import common_prefix_length, excerpt
from seatrial._core.json_values import Json, JsonObject, json_type, one_line, same_json
from seatrial._core.text import listing, shorten
from seatrial._core.yaml_nodes import Node

TypeName = Literal["string", "number", "integer", "boolean", "object", "array", "null"]


class Answer(NamedTuple):
    """A result, or a JSON-RPC error under the key `error`."""

    method: str
    response: JsonObject
    is_error: bool
    asked: Sequence[JsonObject] = ()  # what the server asked during the call
    entity: Words = ()  # what the tool is about, which names the values of a plain list

    @property
    def text(self) -> str:
        error = self.response.get("error")
        return str(error.get("message", "")) if self.is_error and isinstance(error, dict) else text_of(self.response)

    def forms(self) -> list[Json]:
        """The data that it carries, in each form that it comes in."""
        structured, text = self.response.get("structuredContent"), next(texts_of(self.response), None)
        forms = [*([] if structured is None else [structured]), *([] if text is None else [parsed(text)])]
        if self.is_error:
            error = self.response.get("error")
            details = error if isinstance(error, dict) else {}
            return [{**details, "error": True, "isError": True, "message": self.text}, *forms]
        if self.method == "resources/read":
            return [*forms, self.response] if not forms or isinstance(forms[0], str) else forms
        return forms if forms and self.method == "tools/call" else [self.response]

    def find(self, path: AnswerPath) -> list[Match]:
        """The path's matches in the first form of the answer that has any."""
        if path.root == "asked":
            return path.matches_in(list(self.asked))
        if path.root == "rows":
            return path.matches_in([row.fields for row in rows_in(self.response, self.entity)])
        if path.root != "payload":
            return path.matches_in(self.text if path.root == "text" else self.response)
        # Not so for `content`, a common name in data: a field that is gone must not be found in the result instead.
        roots = [*self.forms(), *([self.response] if path.result_part == "structuredContent" else [])]
        return next(filter(None, map(path.matches_in, roots)), [])


def _contains(whole: Json, part: Json) -> bool:
    if isinstance(whole, str):
        return (part if isinstance(part, str) else one_line(part)) in whole
    if isinstance(whole, list):
        return any(same_json(item, part) or (isinstance(item, dict) and _has_entries(item, part)) for item in whole)
    return isinstance(whole, dict) and _has_entries(whole, part)


def _has_entries(whole: JsonObject, part: Json) -> bool:
    return isinstance(part, dict) and all(key in whole and same_json(whole[key], item) for key, item in part.items())


def _has_type(value: Json, name: str) -> bool:
    return json_type(value) == name or (name, json_type(value)) == ("number", "integer")


def _matches(value: Json, pattern: str) -> bool:
    return re.search(pattern, value if isinstance(value, str) else one_line(value)) is not None


def _is_json(value: Json) -> bool:
    return isinstance(value, str) and parsed(value) is not value


class _Condition(NamedTuple):
    holds: Callable[[Json, Json], bool]
    wording: str  # after "should" or "should not"; one with {} takes a value


_CONDITIONS = {
    "exists": _Condition(lambda value, _: True, "exist"),
    "truthy": _Condition(lambda value, _: isinstance(value, dict | list) or bool(value), "be truthy"),
    "equals": _Condition(same_json, "equal {}"),
    "contains": _Condition(_contains, "contain {}"),
    "matches": _Condition(_matches, "match {}"),
    "type": _Condition(_has_type, "be of type {}"),
    "at_least": _Condition(lambda value, least: _has_type(value, "number") and value >= least, "be at least {}"),
    "at_most": _Condition(lambda value, most: _has_type(value, "number") and value <= most, "be at most {}"),
    "same_data": _Condition(lambda value, other: lasting_data(value) == lasting_data(other), "hold the data of {}"),
    "is_json": _Condition(lambda value, _: _is_json(value), "be JSON"),
}
_NEGATED = {f"not_{name}": name for name in ("exists", "equals", "contains", "matches", "type", "same_data")}
_NEGATED["not_json"] = "is_json"
_NAMES = (*_CONDITIONS, *_NEGATED, "not_error")
_ON_TEXT = ("contains", "matches", "is_json")  # with no path, these look at the text


class Assertion(NamedTuple):
    path: AnswerPath
    condition: str
    value: Json = None
    message: str = ""
    line: int = 0

    @classmethod
    def from_node(cls, node: Node) -> Self:
        entries = node.mapping(("path", "condition", "value", "message"))
        if "condition" not in entries:
            raise node.error("this assertion has no condition", hint="Add one, as in `condition: exists`.")
        condition = entries["condition"].text()
        if condition not in _NAMES:
            hint = f"Use {listing(_NAMES, most=20, last='or')}."
            raise entries["condition"].error(f"there is no condition {shorten(condition, 40)!r}", hint=hint)
        positive = _NEGATED.get(condition, condition)
        if condition == "not_error":
            return cls(AnswerPath("$"), condition, line=node.line)
        takes_value = "{}" in _CONDITIONS[positive].wording
        if takes_value and "value" not in entries:
            raise node.error(f"the condition {condition} needs a value", hint="Add `value:` to the assertion.")
        if not takes_value and "value" in entries and entries["value"].value not in (None, True):
            hint = "Leave it out, or use the condition equals or not_exists."
            raise entries["value"].error(f"the condition {condition} takes no value", hint=hint)
        return cls(
            entries["path"].read(AnswerPath)
            if "path" in entries
            else AnswerPath("$text" if positive in _ON_TEXT else "$"),
            condition,
            expected_value(positive, entries["value"]) if takes_value else None,
            entries["message"].text(lenient=True) if "message" in entries else "",
            node.line,
        )

    @property
    def asks_for_error(self) -> bool:
        """Whether this is how Bellwether's files say that a call should fail."""
        is_positive = self.condition in ("exists", "truthy") or (self.condition == "equals" and self.value is True)
        return is_positive and re.fullmatch(r"(\$(response)?\.)?(error|isError)", self.path.text) is not None

    @property
    def claim(self) -> str:
        """The assertion in words, as in `meta.size should equal 5`."""
        if self.condition == "not_error":
            return "the call should succeed"
        return f"{self._subject(self.path.text)} {self._predicate()}"

    def _predicate(self, focus: int = 0) -> str:
        wording = _CONDITIONS[_NEGATED.get(self.condition, self.condition)].wording
        value = self.value if self.condition.endswith("type") else excerpt(one_line(self.value), 120, focus)
        return f"should {'not ' * (self.condition in _NEGATED)}{wording.format(value)}"

    def _subject(self, path: str) -> str:
        return "the text" if self.path.root == "text" and self.path.is_whole else "the answer" if path == "$" else path

    def failure(self, answer: Answer) -> str | None:
        """Why the assertion fails, or None. Each match of the path must pass, and only a negation needs no match."""
        if self.condition == "not_error":
            return f"{self.claim}, but gave an error" if answer.is_error else None
        holds, is_negated = _CONDITIONS[_NEGATED.get(self.condition, self.condition)].holds, self.condition in _NEGATED
        matches = answer.find(self.path)
        if self.path.is_whole and self.path.root == "payload":
            # The SDKs wrap a plain value for structuredContent, so the answer as a whole may mean either form.
            matches = [Match((), form) for form in answer.forms()]
            if not is_negated and any(holds(match.value, self.value) for match in matches):
                return None
        if not matches and self.path.result_part == "isError" and self.condition.endswith("equals"):
            matches = [Match(("isError",), answer.is_error)]  # a result may leave it out for false
        if not matches:
            return None if is_negated else self._with_message(f"{self.claim}, but is missing{self._root_hint(answer)}")
        for match in matches:
            if holds(match.value, self.value) == is_negated:
                subject = self._subject(self.path.text if self.path.is_single else path_text(match.steps))
                focus = self._focus(match.value)
                found = excerpt(one_line(match.value), 160, focus)
                return self._with_message(f"{subject} {self._predicate(focus)}, but is {found}")
        return None

    def _focus(self, value: Json) -> int:
        """Where in `one_line(value)` the assertion fails: at the first difference, or at what should not be there."""
        text = one_line(value)
        if self.condition == "equals":
            return common_prefix_length(text, one_line(self.value))
        if self.condition == "not_contains":
            return max(0, text.find(one_line(self.value).strip('"{}')))
        if self.condition == "not_matches" and (
            hit := re.search(self.value, value if isinstance(value, str) else text)
        ):
            return len(one_line(value[: hit.start()])) if isinstance(value, str) else hit.start()
        return 0

    def _root_hint(self, answer: Answer) -> str:
        is_in_result = self.path.result_part == "content" and self.path.matches_in(answer.response)
        return " (to start at the whole result, begin with $response.)" if is_in_result else ""

    def _with_message(self, reason: str) -> str:
        return f"{self.message} ({reason})" if self.message else reason


def expected_value(condition: str, node: Node) -> Json:
    """The value for a condition, which must be of a kind that the condition can use."""
    if condition == "type":
        return "null" if node.is_null else node.read(TypeName)
    if condition in ("at_least", "at_most"):
        return node.read(float)
    return pattern_in(node) if condition == "matches" else node.value


def pattern_in(node: Node) -> str:
    try:
        return re.compile(node.text(lenient=True)).pattern
    except (re.error, OverflowError, RecursionError) as error:
        hint = "Fix it, and put it in single quotes if it holds backslashes."
        raise node.error(f"{node.name} is not a regular expression ({error})", hint=hint) from None
