"""The user's answers to what a server asks during a call, and the filling of its forms."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Mapping
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, get_args

from seatrial._core.errors import UsageError
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.yaml_nodes import Node
from seatrial._protocol.answers import DECLINED, Responses

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

Action = Literal["accept", "decline", "cancel"]


class Answers(NamedTuple):
    """What the user says to answer. Each that is None is left to seatrial."""

    form: Action | JsonObject | None = None  # or values by field, for every form that has one of those fields
    sampling: str | None = None
    roots: tuple[str, ...] | None = None

    @classmethod
    def from_node(cls, node: Node) -> Self:
        entries = node.mapping(cls._fields)
        kinds = {"form": Action, "sampling": str, "roots": tuple[str, ...]}
        if "form" in entries and isinstance(entries["form"].content, dict):
            kinds["form"] = Mapping[str, Json]
        answers = cls(**{key: entry.read(kinds[key]) for key, entry in entries.items()})
        if answers.roots is None:
            return answers
        folder = os.path.dirname(node.source)  # a relative root starts from the file that names it
        roots = (one if one.startswith(("file://", "~")) else os.path.join(folder, one) for one in answers.roots)
        return answers._replace(roots=tuple(roots))

    @classmethod
    def of(cls, given: Mapping[str, Json]) -> Self:
        """The answers that a program gave. Raises UsageError."""
        hint = 'Write it as in {"form": {"name": "Ada"}, "sampling": "Yes", "roots": ["./data"]}.'
        if not isinstance(given, Mapping) or not given.keys() <= set(cls._fields):
            raise UsageError("answers must be a dict with no other keys than form, sampling and roots", hint=hint)
        form, sampling, roots = (given.get(key) for key in cls._fields)
        try:
            form = json.loads(json.dumps(dict(form), allow_nan=False)) if isinstance(form, Mapping) else form
        except (TypeError, ValueError) as error:
            raise UsageError(f"the values for the form are not JSON: {error}", hint=hint) from None
        if not (form is None or isinstance(form, dict) or form in get_args(Action)):
            raise UsageError("the answer to a form must be a dict of values, accept, decline or cancel", hint=hint)
        if not isinstance(sampling, str | None):
            raise UsageError("the answer to sampling must be text", hint=hint)
        if roots is not None and not (
            isinstance(roots, list | tuple) and all(isinstance(one, str | os.PathLike) for one in roots)
        ):
            raise UsageError("roots must be a list of folders", hint=hint)
        return cls(form, sampling, None if roots is None else tuple(map(os.fspath, roots)))


class Unanswered(Enum):
    """What becomes of a form for which the user gave no answer."""

    DECLINE = auto()
    DEFAULTS = auto()  # accepted if the server has filled in every field itself
    FILL = auto()


def responses_for(
    answers: Answers, unanswered: Unanswered, *, values: Mapping[str, Json] | None = None, is_made_up: bool = False
) -> Responses:
    """How to respond during one call.

    `values` are the user's, by field name or glob. In a call that `is_made_up`, a default is used only if it is as
    harmless as a made-up argument must be.
    """

    def respond(schema: JsonObject) -> JsonObject:
        if answers.form in ("decline", "cancel"):
            return {"action": answers.form}
        fields = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        given = (
            {name: one for name, one in answers.form.items() if name in fields}
            if isinstance(answers.form, dict)
            else {}
        )
        is_prefilled = bool(fields) and fields.keys() == _defaults(fields).keys()
        may_accept = unanswered is Unanswered.FILL or (unanswered is Unanswered.DEFAULTS and is_prefilled)
        if not (given or may_accept or answers.form in ("accept", {})):
            return DECLINED
        known = {
            name: one for glob, one in reversed([*(values or {}).items()]) for name in fields if fnmatchcase(name, glob)
        }
        known |= {name: one for name, one in (values or {}).items() if name in fields}
        if answers.form == "accept":  # with "no" in its box for confirmation, it would be as good as declined
            known = dict.fromkeys(_unset_booleans(fields), True) | known
        content = _filled(schema, fields, known, given, is_made_up=is_made_up)
        return DECLINED if content is None else {"action": "accept", "content": content}

    return Responses(respond, answers.sampling, answers.roots)


def _defaults(fields: JsonObject) -> JsonObject:
    return {
        name: one["default"] for name, one in fields.items() if isinstance(one, dict) and one.get("default") is not None
    }


def _unset_booleans(fields: JsonObject) -> list[str]:
    booleans = (name for name, one in fields.items() if isinstance(one, dict) and one.get("type") == "boolean")
    return [name for name in booleans if fields[name].get("default") is None]


def _filled(
    schema: JsonObject, fields: JsonObject, known: JsonObject, given: JsonObject, *, is_made_up: bool
) -> JsonObject | None:
    """The content of an accepted form, or None if no value is found for a required field.

    What is `given` is sent as it is, so that a test can see how the server takes a wrong value.
    """
    from seatrial._schema.examples import valid_arguments
    from seatrial._schema.policies import SafeCallPolicy

    policy = SafeCallPolicy({}, _folder().name)
    defaults = {name: one for name, one in _defaults(fields).items() if not is_made_up or policy.is_safe(name, (), one)}
    content = {name: one for chosen in (defaults, known) for name, one in chosen.items() if _fits(fields[name], one)}
    content |= given
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    if missing := [name for name in fields if name in required and name not in content]:
        rest = {**schema, "type": "object", "properties": {name: fields[name] for name in missing}, "required": missing}
        if not (examples := valid_arguments(rest, folder=policy.folder)):
            return None
        content |= examples[0].value
    return {name: content[name] for name in fields if name in content}


def _fits(field: Json, value: Json) -> bool:
    from seatrial._schema.validation import SchemaError, is_valid

    try:
        return is_valid(field, value)
    except SchemaError:
        return True


@functools.cache
def _folder() -> TemporaryDirectory[str]:
    """The folder of made-up paths. It is removed when the process ends."""
    import atexit
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix="seatrial-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder
