"""The values that a run has learned, and which of them fit a parameter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from urllib.parse import unquote

from seatrial._calls.model import CERTAIN, LIKELY, PROVEN, Case, Origin, Result, Source
from seatrial._calls.names import IDENTIFIERS, NAMING, Words, holds, subject_entity, word_set, words_of
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Parameter, Role, Signature
from seatrial._calls.rows import URI_ENDING, Row
from seatrial._core.json_values import ABSENT, Json, JsonObject
from seatrial._core.secret_heuristics import NameKind, kind_of_name
from seatrial._core.secrets import Secrets
from seatrial._schema.string_kinds import string_kind

_MOST_COLUMNS = 1_500
_MOST_VALUES = 200  # of one column
_LONGEST_VALUE = 300
_TITLE_FIT = 50
_SAME_THING_FIT = 84  # and above: the field and the parameter name the same kind of thing
_SYNONYMS = tuple(
    map(
        word_set,
        (
            "revision rev ref commit sha hash target branch base head",
            "user username assignee author owner member login handle creator reporter person",
            "file filename path document doc",
            "repo repository",
            "dir directory folder",
            "tag label",
            "node entity from to",
            "cell range at",
            "db database",
        ),
    )
)
_TITLES = word_set("name title label subject term word")
_IPV6 = r"(?<![\w:])(?i:(?:[0-9a-f]{1,4}:){7}|(?:(?:[0-9a-f]{1,4}:)+|:):(?:[0-9a-f]{1,4})?(?!\w))"
_ADDRESS = r"://|\w@[\w-]+\.|\d+\.\d+\.\d+\.\d+|^[A-Za-z][\w.-]*:\d{2,5}(?:/|$)|^\\\\|^//|" + _IPV6
_DOTTED = r"(?:^|\s)[\w-]+(?:\.[\w-]+)*\.([A-Za-z]{2,})(?:[/:\s]|$)"
_DOMAINS = word_set(
    "com org net edu gov mil int info biz io ai app dev co me tv cloud local localhost internal lan corp home test "
    "example invalid uk us de fr nl eu ca au jp cn ru br in ch se no es it xyz"
)
_EXTENSIONS = word_set("txt md json jsonl csv tsv yaml yml toml xml html pdf png jpg docx xlsx pptx py js ts log sql")


@dataclass(eq=False)
class _Column:
    """The values of one field in one list of one subject's answers."""

    name: str
    key: str
    entity: Words
    is_bare: bool
    is_key: bool  # it tells the rows apart, though its name does not say so
    values: dict[object, Origin] = field(default_factory=dict)


class ValuePool:
    """Learns from answers. It never keeps a secret, a URL, a host or a mail address."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._columns: dict[str, _Column] = {}
        self._proven: dict[Words, dict[object, Origin]] = {}
        self._fits: dict[Parameter, list[tuple[int, _Column]]] = {}
        self._scored: dict[Parameter, int] = {}  # how many columns each has been matched with
        self.texts: set[str] = set()  # all that is known to be the user's data

    def learn(self, result: Result, signature: Signature) -> None:
        """Keep the values of an answer, each with the arguments that led to it."""
        if not result.succeeded:
            return
        case = result.case
        named, context = signature.having(*NAMING_ROLES), names_in(case, signature)
        rows = (replace(row, parents=context | row.parents) for row in result.rows)
        if result.tells_of_absence:  # "Task not found" is no task's name
            rows = (row for row in rows if row.table != "line*")
        self.add(case.name, rows, Source.ANSWER, case)
        for parameter in named if not result.tells_of_absence else ():
            origin = case.origins.get(parameter.path)
            if origin and origin.source is not Source.MADE_UP and type(origin.value) in (str, int):
                row = origin.row and replace(origin.row, parents=origin.row.parents | context)
                proven = self._proven.setdefault(words_of(_qualified(parameter)), {})
                if len(proven) < _MOST_VALUES:
                    value = parameter.item_in(case.arguments)  # the origin's own may be a whole list
                    kept = origin._replace(value=value, row=row or Row({}, (), parents=context), fit=PROVEN)
                    proven.setdefault((value, *context.values()), kept)

    def learn_resources(self, resources: Iterable[JsonObject], templates: Iterable[str]) -> None:
        """Keep the names of listed resources, and the values that would make a template spell their URIs."""
        listed = list(resources)[:_MOST_VALUES]
        self.add("resources", (Row({"name": one.get("name")}, ("resource",), "*") for one in listed), Source.SERVER)
        for one in listed:
            if found := re.search(URI_ENDING, str(one.get("uri"))[:_LONGEST_VALUE]):
                self.add("resources", [Row({"id": unquote(found[2])}, words_of(found[1]), "*")], Source.SERVER)
        for template in templates:
            names = re.findall(r"\{[+/]?(\w+)\*?\}", template)
            pattern = "([^/]+)".join(map(re.escape, re.split(r"\{[+/]?\w+\*?\}", template)))
            matches = filter(None, (re.fullmatch(pattern, str(one.get("uri"))[:_LONGEST_VALUE]) for one in listed))
            rows = (dict(zip(names, map(unquote, match.groups()), strict=True)) for match in matches)
            self.add(template, (Row(row, subject_entity(template), "*") for row in rows), Source.SERVER)

    def add(self, subject: str, rows: Iterable[Row], source: Source, producer: Case | None = None) -> None:
        for row in rows:
            context = tuple(row.parents.values())
            table = f"{subject} {row.table} {'_'.join(row.entity)}"
            for key, value in row.fields.items():
                name = f"{table} {key}"
                known = self._columns[name].values if name in self._columns else {}
                if type(value) not in (str, int) or (value, *context) in known or len(known) >= _MOST_VALUES:
                    continue
                if not self.may_keep(key, value):
                    continue
                if name not in self._columns and len(self._columns) < _MOST_COLUMNS:
                    self._columns[name] = _Column(name, key, row.entity, row.is_bare, key == row.first_key)
                if column := self._columns.get(name):
                    column.values.setdefault((value, *context), Origin(value, source, 0, name, row, key, producer))
                    self.texts.add(str(value))

    def candidates(self, parameter: Parameter) -> list[Origin]:
        """The values that might do, the best fit first."""
        if parameter.role in (*FIXED_ROLES, Role.CURSOR, Role.CHOICE):
            return []
        found = list(self._proven.get(words_of(_qualified(parameter)), {}).values())
        for fit, column in self._fitting_columns(parameter):
            found += (origin._replace(fit=fit) for origin in column.values.values())
        found += _common_word(found) if parameter.role is Role.TEXT else ()
        return [origin for origin in found if may_send(parameter, origin.value, origin.fit)]

    def beside(self, origin: Origin, parameter: Parameter) -> Origin | None:
        """The value for another parameter that belongs with this one: in its row, or in the call that listed it."""
        if origin.row is None or parameter.role in (*FIXED_ROLES, Role.CURSOR):
            return None
        row, found = origin.row, []
        for table, entity in ((row.fields, row.entity), (row.parents, ())):
            for key, value in table.items():
                fit = 0 if table is row.fields and key == origin.field else fit_of(parameter, key, entity, False)
                if fit > LIKELY + 2 and self.may_keep(key, value) and may_send(parameter, value, fit):
                    found.append(origin._replace(value=value, fit=fit, field=key, column=""))
        return max(found, key=lambda one: one.fit, default=None)

    def _fitting_columns(self, parameter: Parameter) -> list[tuple[int, _Column]]:
        fits, done = self._fits.setdefault(parameter, []), self._scored.get(parameter, 0)
        if done < len(self._columns):
            for column in list(self._columns.values())[done:]:
                as_id = fit_of(parameter, "code", column.entity, False) if column.is_key else 0
                if fit := max(fit_of(parameter, column.key, column.entity, column.is_bare), min(as_id, CERTAIN - 1)):
                    fits.append((fit, column))
            fits.sort(key=lambda entry: -entry[0])
            self._scored[parameter] = len(self._columns)
        return fits[:12]

    def may_keep(self, key: str, value: Json) -> bool:
        if type(value) not in (str, int) or not _may_keep_field(key):
            return False
        if (text := str(value)) in self.texts:
            return True
        is_plain = 0 < len(text) <= _LONGEST_VALUE and text.isprintable() and not holds_address(text)
        return is_plain and self._secrets.mask(text) == text


@lru_cache(maxsize=4_096)
def _may_keep_field(key: str) -> bool:
    return string_kind(key, ()) not in ("url", "host", "ipv4", "email") and kind_of_name(key) is not NameKind.SECRET


def may_send(parameter: Parameter, value: Json, fit: int) -> bool:
    """Whether a value that the server gave is surely no address. A dotted name must be a file's, or a fitting id."""
    text = str(value)
    if holds_address(text) or (parameter.may_be_address and fit < CERTAIN and parameter.role is not Role.PATH):
        return False
    if not (dotted := re.search(_DOTTED, text)):
        return True
    ending = dotted[1].lower()
    is_file = ending in _EXTENSIONS or (parameter.role in (Role.PATH, Role.FOLDER) and not parameter.may_be_address)
    return ending not in _DOMAINS and (is_file or (fit >= _SAME_THING_FIT and not parameter.may_be_address))


def holds_address(value: Json) -> bool:
    return bool(re.search(_ADDRESS, str(value)))


def names_in(case: Case, signature: Signature) -> JsonObject:
    """The arguments that name something, each under a key that says what."""
    values = {_qualified(one): one.item_in(case.arguments) for one in signature.having(*NAMING_ROLES)}
    return {key: value for key, value in values.items() if type(value) in (str, int)}


def mirrored_arguments(origin: Origin, signature: Signature) -> Iterator[tuple[Parameter, Json]]:
    """The switches and names of the call that listed a value, for those that this subject takes too."""
    for parameter in signature.having(Role.CHOICE, *NAMING_ROLES) if origin.producer else ():
        assert origin.producer is not None
        value = parameter.value_in(origin.producer.arguments)
        is_context = value is True or (parameter.role is not Role.CHOICE and parameter.entity != parameter.owner)
        if value is not ABSENT and not parameter.is_required and is_context:
            yield parameter, value


def _common_word(titles: list[Origin]) -> list[Origin]:
    """The word that most titles share. A search for it finds some rows and not all, and so has pages to walk."""
    counts = Counter(word for one in titles for word in re.findall(r"[^\W\d_]{3,}", str(one.value)))
    return [Origin(word, Source.ANSWER, _TITLE_FIT + 1) for word, times in counts.most_common(1) if times > 1]


def _qualified(parameter: Parameter) -> str:
    """A parameter's name, with its subject if the name is generic: `issue_id` for the `id` of `get_issue`."""
    is_generic = NAMING.issuperset(parameter.words) and parameter.role is Role.NAME
    return "_".join((*parameter.owner[-1:], *parameter.words)) if is_generic else parameter.name


def fit_of(parameter: Parameter, key: str, entity: Words, is_bare: bool) -> int:
    """How well the field `key` of a row about `entity` fits a parameter. 0 for not at all."""
    wanted, words = parameter.words, words_of(key)
    if not wanted or not words or (words[0] in ("is", "has") and words != wanted):  # `isFile` is no file
        return 0
    stem = tuple(word for word in words if word not in NAMING)
    about = stem or entity
    is_same_thing = bool(about) and about[-1:] == parameter.entity[-1:]
    is_naming = words[-1] in NAMING or is_bare or set(words) <= set(entity)
    if words == wanted and (stem or is_same_thing):
        return 100
    if is_naming and is_same_thing:
        if wanted[-1] == words[-1]:
            return CERTAIN
        if parameter.role is Role.PATH and words[-1] in IDENTIFIERS:
            return 30
        return 88 - (words[-1] not in IDENTIFIERS) if wanted[-1] not in NAMING or is_bare else 70
    if words == parameter.entity and parameter.role is Role.NAME:  # `thread` for `thread_id`
        return _SAME_THING_FIT
    if parameter.role is Role.PATH and words[-1] in ("path", "file", "filename"):
        return 80
    if is_naming and not set(about).isdisjoint(parameter.entity):
        return 68 + 4 * (wanted[-1] == words[-1])
    if is_naming and about and holds(words_of(parameter.description[:80]), (about[-1], words[-1])):  # "A build number"
        return 67
    if words == wanted and words[-1] not in ("id", "name", "key", "number", "code"):
        return 66
    if stem and wanted[-1] not in NAMING and (words[-len(wanted) :] == wanted or wanted[-len(words) :] == words):
        return 64
    if parameter.role is Role.TEXT:
        return _TITLE_FIT if words[-1] in _TITLES else 0
    if parameter.role not in NAMING_ROLES:
        return 0
    topics = {*about[-1:], *words[-1:]} if is_naming else {words[-1]}
    if any(
        not topics.isdisjoint(group) and parameter.entity[-1:] and parameter.entity[-1] in group for group in _SYNONYMS
    ):
        return 60
    if not (topics - {"id", "name"}).isdisjoint(words_of(parameter.description[:80])):
        return LIKELY
    return 0 if not is_naming else 25 if wanted[-1] == words[-1] else 10
