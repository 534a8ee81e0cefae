"""The parameters of a tool, prompt or template, and the part that each plays in a call."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from seatrial._calls.names import IDENTIFIERS, NAMING, Words, word_set, words_of
from seatrial._calls.rows import Path
from seatrial._core.json_values import ABSENT, Json, JsonObject, parse_json, strings_in
from seatrial._core.secret_heuristics import is_secret_name
from seatrial._schema.compatibility import obstacle
from seatrial._schema.keywords import SAFE_INTEGER, is_number
from seatrial._schema.string_kinds import string_kind
from seatrial._schema.validation import SchemaError, Validator
from seatrial._schema.variants import Variant, variants_of
from seatrial._schema.walk import Document

_DEEPEST = 4
_MOST_PARAMETERS = 60
_DESCRIBED_KINDS = {
    "host": r"\b(?:host ?names?|hosts? to|IP address(?:es)?|domain names?)\b",
    "path": r"^(?:\w+ ){0,3}(?:paths?|director(?:y|ies)|folders?|file ?names?)\b",
}
_DATE_DESCRIBED = r"^(?:\S+ ){0,8}\W?(?:YYYY|ISO[ -]?8601|ISO date|RFC ?3339)"
_WAITS = r"timeout|duration|delay|sleep|wait|interval|\bsecond|\b(?:ms|sec)$"
_CURSORS = r"\bcursor$|\b(?:page|next|continuation|pagination|paging) (?:token|key|marker)$|^(?:continuation|marker)$"
_MAY_BE_CURSOR = r"^(?:(?:start(?:ing)? )?after(?: id| key)?|(?:since|last) id|next|from|start|offset|page|token)$"
_CURSOR_DESCRIBED = (
    r"(?i)cursor|paginat|(?:previous|last|next|earlier) (?:page|call|response|request)|page token|page before"
)
_NO_CURSOR = r"(?i)\b(?:number|index|date|time|timestamp)\b"
_SIZE_DESCRIBED = (
    r"(?i)^(?:the )?(?:max(?:imum)?(?: number of)?|most|number of|how many) \w+"
    r" (?:to (?:return|list|show)|per page)\W*$"
)
_NUMBER_THAT_NAMES = r"(?i)^(?:\w+ ){1,3}(?:id|number)\W*$|^(?:the )?id of\b"
_OFFSETS = r"^(?:offset|skip|start(?: index| at| offset)?|(?:page|result|row) offset)$"
_SIZES = (
    r"^(?:limit|count|first|top(?: [kn])?|take|size|n|k|per page|page (?:size|limit|len)|batch size|num(?:ber of)? \w+"
    r"|(?:result|row) limit|max(?:imum)? (?!depth|length|char|byte|token|size|width|price|age|cell|level)\w+)$"
)
_TEXT_WORDS = word_set(
    "query q search text term keyword word phrase title body content message description comment note summary prompt "
    "question subject find needle filter reason observation addition caption replacement markdown contain "
    "containing substring"
)
_CODE_WORDS = word_set(
    "sql regex regexp pattern glob expression expr command cmd script jql cql xpath selector formula where clause"
)
_CODE_DESCRIBED = (
    r"(?i)\bregex|regular expression|\bSQL\b|\bSELECT\b(?-i:(?<=T))|\b[CGJK]QL\b|GraphQL|Cypher|PromQL|Lucene|XPath"
    r"|JSONPath|\bsyntax\b|\bexpression\b|\bJSON\b|\boperators\b|\bglob\b"
)
_DOCUMENTED_DEFAULT = (
    r"""(?i)\bdefaults?(?: value)?(?: is| to|:|=)? *(?:["'`]([^"'`]*)["'`]|([\w.-]*\w))\s*(?:[).,;]|$)(?!\d)"""
)


class Role(Enum):
    """What a parameter is for, which decides the values that it may get."""

    ADDRESS = auto()  # a URL, host or mail address
    SECRET = auto()
    WAIT = auto()
    CURSOR = auto()
    OFFSET = auto()
    PAGE = auto()
    SIZE = auto()  # of a page
    PATH = auto()
    FOLDER = auto()
    CHOICE = auto()  # an enum or a boolean
    FORMATTED = auto()  # such as a date
    CODE = auto()  # in a language of its own, such as SQL or a pattern
    TEXT = auto()
    NAME = auto()  # an id, or any other string that may have to name something
    NUMBER = auto()
    STRUCTURE = auto()


FIXED_ROLES = (Role.ADDRESS, Role.SECRET, Role.WAIT)  # never varied, and never filled from an answer
NAMING_ROLES = (Role.NAME, Role.PATH, Role.FOLDER)


def stands_for(name: str, variants: Sequence[Variant]) -> str:
    """As `string_kind`, but where the name and format say nothing, the description may."""
    if any("json-pointer" in variant.all("format") for variant in variants):
        return "json-pointer"
    if kind := string_kind(name, variants):
        return kind
    if re.search(r"(?:(?:^|_)u?id|Ui?d|Id|U?ID)s?$", name):
        return ""
    openings = [text[:40] for variant in variants for text in variant.all("description", str)]
    described = (kind for kind, words in _DESCRIBED_KINDS.items() for text in openings if re.search(words, text, re.I))
    return next(described, "")


def is_source_path(name: str, siblings: Collection[str]) -> bool:
    """Beside a destination, a source is a path too."""
    return name in ("source", "src") and any(other in siblings for other in ("destination", "dest", "dst"))


def is_a_wait(name: str) -> bool:
    return bool(re.search(_WAITS, " ".join(words_of(name))))


@dataclass(frozen=True, eq=False)
class Parameter:
    """A place in the arguments. For a list of plain values, `variants` are those of an item."""

    path: Path  # 0 stands for the first item of a list of objects
    variants: Sequence[Variant]
    own_variants: Sequence[Variant]  # of the whole value
    is_required: bool  # by the object that holds it
    is_always_required: bool  # and so is each object above it
    description: str
    owner: Words  # what the tool, or the object that holds it, is about
    siblings: Collection[str] = ()
    purpose: str = ""  # the tool's own description

    @property
    def name(self) -> str:
        return str(self.path[-1])

    @property
    def label(self) -> str:
        return ".".join(step for step in self.path if isinstance(step, str))

    @property
    def is_list(self) -> bool:
        return self.variants is not self.own_variants

    @cached_property
    def words(self) -> Words:
        return words_of(self.name)

    @property
    def last_word(self) -> str:
        """Empty for a name with no Latin word."""
        return "".join(self.words[-1:])

    @cached_property
    def entity(self) -> Words:
        """What it names: `issue` for `issue_id`, and for the `id` of `get_issue`. `max_issues` names nothing."""
        return () if self._is_a_count else tuple(word for word in self.words if word not in NAMING) or self.owner

    @property
    def _is_a_count(self) -> bool:
        return bool(re.search(r"^(?:max|maximum|num|number of) ", " ".join(self.words)))

    def allows(self, type_name: str) -> bool:
        return any(variant.allows(type_name) for variant in self.variants)

    def keyword(self, name: str) -> Json:
        return next((value for variant in self.variants for value in variant.all(name)), None)

    @cached_property
    def members(self) -> list[Json]:
        """The values that the schema lists, but for null."""
        listed = [value for variant in self.variants for value in variant.values or () if value is not None]
        return listed or ([True, False] if any(variant.types == ("boolean",) for variant in self.variants) else [])

    @cached_property
    def is_nullable(self) -> bool:
        return any("null" in (variant.types or ()) for variant in self.own_variants)

    @cached_property
    def default(self) -> Json:
        """What the schema declares, or else the number, switch or member that the description does. ABSENT if none."""
        if declared := [value for variant in self.own_variants for value in variant.all("default")]:
            return declared[0]
        if len(found := re.findall(_DOCUMENTED_DEFAULT, self.description)) == 1 and not self.is_list:
            if (text := "".join(found[0])) in self.members:
                return text
            with contextlib.suppress(ValueError):
                if type(value := parse_json(text.lower())) in (int, float, bool):
                    return value
        return ABSENT

    @cached_property
    def bounds(self) -> tuple[Json, Json]:
        """The least and the greatest number that the schema states, or None for each."""

        def bound(side: str, step: int) -> Json:
            limit = self.keyword(f"{side}imum")
            if not is_number(limit) and is_number(limit := self.keyword(f"exclusive{side.title()}imum")):
                limit += step
            return limit if is_number(limit) and abs(limit) < SAFE_INTEGER else None

        return bound("min", 1), bound("max", -1)

    @property
    def is_last_id(self) -> bool:
        """Whether it is a cursor that takes the id of the last row so far."""
        words = words_of(f"{self.name} {self.description}")
        return self.role is Role.CURSOR and "id" in words and not {"after", "last", "since"}.isdisjoint(words)

    @cached_property
    def may_be_address(self) -> bool:
        """Whether the server may take a made-up word here for a host."""
        return self.role is Role.ADDRESS or bool(re.search(r"\bUR[LI]s?\b|(?i:\bhost|\bdomain\b)", self.description))

    @cached_property
    def role(self) -> Role:
        name, last = " ".join(self.words), "".join(self.words[-1:])
        is_text = self.allows("string")
        kind = stands_for(self.name, self.variants) if is_text else ""
        offers_url = any("://" in text for _, text in strings_in([self.members, self.keyword("default")]))
        if kind in ("url", "host", "ipv4", "ipv6", "email") or last == "port" or offers_url:
            return Role.ADDRESS
        if self.members:
            return Role.CHOICE
        may_be_cursor = re.search(_MAY_BE_CURSOR, name) and (is_text or not {"after", "id"}.isdisjoint(self.words))
        is_described = re.search(_CURSOR_DESCRIBED, self.description) and not re.search(_NO_CURSOR, self.description)
        if (re.search(_CURSORS, name) and self.name != "markers") or (may_be_cursor and is_described):
            return Role.CURSOR
        if is_text and is_secret_name(self.name) and (last != "key" or not {"api", "secret"}.isdisjoint(self.words)):
            return Role.SECRET
        if is_a_wait(self.name):
            return Role.WAIT
        if not is_text:
            return self._numeric_role(name, last) if self.allows("integer") or self.allows("number") else Role.STRUCTURE
        if kind in ("path", "folder") or is_source_path(self.name, self.siblings):
            return Role.FOLDER if kind == "folder" else Role.PATH
        is_date = re.search(_DATE_DESCRIBED, self.description) and _TEXT_WORDS.isdisjoint(self.words)
        if kind not in ("", "uuid") or (is_date and last not in NAMING):
            return Role.FORMATTED
        if self._is_a_count:  # in a prompt, a number is text too
            return Role.NUMBER
        if last in NAMING:
            return Role.NAME
        described = self.description + self.purpose.replace("JSON", "") * (last in ("query", "q", "filter"))
        if not _CODE_WORDS.isdisjoint(self.words) or re.search(_CODE_DESCRIBED, described):
            return Role.CODE
        return Role.NAME if _TEXT_WORDS.isdisjoint(self.words) else Role.TEXT

    @cached_property
    def is_relative(self) -> bool:
        """Whether its description asks for a relative path, and offers no other."""
        words = words_of(self.description)
        return self.role in (Role.PATH, Role.FOLDER) and "relative" in words and "absolute" not in words

    @cached_property
    def is_sql(self) -> bool:
        """Whether it takes a whole SQL statement."""
        is_statement = "".join(self.words[-1:]) in ("sql", "query", "statement")
        is_said = "sql" in self.words or re.search(r"SQL|\bSELECT\b", f"{self.description} {self.purpose}")
        return self.role is Role.CODE and is_statement and bool(is_said)

    def _numeric_role(self, name: str, last: str) -> Role:
        for role, pattern in ((Role.OFFSET, _OFFSETS), (Role.PAGE, r"^page(?: number| num| no| index)?$")):
            if re.search(pattern, name):
                return role
        is_size = re.search(_SIZES, name) or self.name in ("rows", "results")
        is_size = is_size or (name == "max" and "min" not in self.siblings)
        if is_size or re.search(_SIZE_DESCRIBED, self.description):
            return Role.SIZE
        is_name = last in (*IDENTIFIERS, "index") or set(self.words) <= set(self.owner)
        return Role.NAME if is_name or re.search(_NUMBER_THAT_NAMES, self.description) else Role.NUMBER

    def value_in(self, arguments: Json) -> Json:
        """This parameter's value in `arguments`, or ABSENT."""
        for step in self.path:
            if not (step in arguments if isinstance(arguments, dict) else isinstance(arguments, list) and arguments):
                return ABSENT
            arguments = arguments[step] if isinstance(arguments, dict) else arguments[0]
        return arguments

    def item_in(self, arguments: Json) -> Json:
        """This parameter's value in `arguments`, or for a list the first item."""
        value = self.value_in(arguments)
        return (value[0] if value else ABSENT) if self.is_list and isinstance(value, list) else value

    def converted(self, value: Json) -> Json:
        """A value in the type that this parameter takes, as in 7 for "7", and in a list if it takes one."""
        if isinstance(value, str) and not self.allows("string"):
            with contextlib.suppress(ValueError):
                value = parse_json(value)
        elif type(value) in (int, float, bool) and all(one.types in (("string",), ("null",)) for one in self.variants):
            value = str(value).lower()
        return [value] if self.is_list and not isinstance(value, list) else value


class Signature:
    """The parameters of one subject. `sample` are arguments with each parameter that could be made up."""

    def __init__(self, schema: JsonObject, entity: Words, description: str, sample: JsonObject) -> None:
        self.entity, self.description, self.sample = entity, description, sample
        self._schema, self._document = schema, Document(schema)
        found = [] if obstacle(schema) else self._within(variants_of(self._document, [schema]), (), entity, True)
        self.parameters = list(found)[:_MOST_PARAMETERS]

    def having(self, *roles: Role) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.role in roles]

    def accepts(self, arguments: JsonObject) -> bool:
        try:
            return self._validator.is_valid(arguments)
        except SchemaError:
            return False

    def fits(self, parameter: Parameter, value: Json) -> bool:
        """Whether a value has the type, pattern and format of a parameter."""
        is_uuid = parameter.keyword("format") == "uuid"
        if is_uuid and not re.fullmatch(r"\W*[0-9A-Fa-f-]{36}\W*", str(value)):
            return False
        return self.accepts(self.changed(self.least, parameter, value)) or not self.accepts(self.least)

    @cached_property
    def least(self) -> JsonObject:
        """The sample without its optional parameters."""
        return {key: value for key, value in self._least(()).items() if value is not ABSENT}

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self._schema)

    def changed(self, arguments: JsonObject, parameter: Parameter, value: Json) -> JsonObject:
        """A copy with this value, or without the parameter for ABSENT. A missing object gets its required members."""

        def put(holder: Json, depth: int) -> Json:
            step, is_last = parameter.path[depth], depth == len(parameter.path) - 1
            if isinstance(step, int):
                items = holder if isinstance(holder, list) else []
                return [put(items[0] if items else None, depth + 1), *items[1:]]
            members = dict(holder) if isinstance(holder, dict) else self._least(parameter.path[:depth])
            members[step] = value if is_last else put(members.get(step), depth + 1)
            return {key: members[key] for key in sorted(members) if members[key] is not ABSENT}

        changed: JsonObject = put(arguments, 0)
        return arguments if value is ABSENT and parameter.value_in(arguments) is ABSENT else changed

    def _least(self, path: Path) -> JsonObject:
        members = (one for one in self.parameters if one.path[:-1] == path)
        members = (one for one in members if one.is_required or one.role is Role.ADDRESS)  # or its default would count
        return {one.name: one.value_in(self.sample) for one in members}

    def _within(self, variants: Sequence[Variant], at: Path, owner: Words, is_required: bool) -> Iterator[Parameter]:
        variant = next((one for one in variants if one.properties), None)
        if variant is None or len(at) > _DEEPEST:
            return
        inner: list[tuple[Sequence[Variant], Path, Words, bool]] = []
        for name, schemas in variant.properties.items():
            own = variants_of(self._document, schemas)
            lists = [one for one in own if one.types and "array" in one.types]
            is_list = bool(lists) and not any(one.allows("string") for one in own)
            items = variants_of(self._document, lists[0].item()) if is_list else own
            needed = name in variant.required
            about = self._description(name, [*own, *items])
            siblings, purpose = variant.properties, self.description
            yield Parameter((*at, name), items, own, needed, needed and is_required, about, owner, siblings, purpose)
            holder = words_of(name) if is_list else owner
            inner.append((items, (*at, name, 0) if is_list else (*at, name), holder, needed and is_required))
        for arguments in inner:
            yield from self._within(*arguments)

    def _description(self, name: str, variants: Sequence[Variant]) -> str:
        """The schema's, or else the line of the tool's own that a docstring has for the parameter."""
        stated = next((text for variant in variants for text in variant.all("description", str)), "")
        line = None if stated else re.search(rf"(?m)^\W*{re.escape(name)}(?: \(.*?\))?: (.+)", self.description)
        return (line[1] if line else stated)[:1_000]
