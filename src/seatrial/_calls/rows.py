"""Reading an answer as rows of named values, whether it is JSON, a table, `Key: value` lines or a plain list."""

from __future__ import annotations

import ast
import contextlib
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from seatrial._calls.answers import content_of
from seatrial._calls.names import IDENTIFIERS, NAMING, Words, word_set, words_of
from seatrial._core.json_values import Json, JsonObject, parse_json

Path = tuple[str | int, ...]

_MOST_ROWS = 3_000
_LONGEST_TEXT = 300_000
_LONGEST_LINE = 500
_DEEPEST = 6
_WRAPPERS = word_set(
    "result item data row record value hit match node edge content response payload list child metadata attribute"
)
_BOX_DRAWING = {code: "|" if chr(code) in "\u2502\u2503\u2551" else "-" for code in range(0x2500, 0x2570)}

_LOOSE = ("bullet*", "heading*", "line*")  # the lines of prose that have no id
PROSE_LINES = ("list*", *_LOOSE)  # and those whose id is not labelled as one
URI_ENDING = r"(\w+):?/+([^/?#]+)$"  # a kind of thing and its id, as in shop://orders/17

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ID = (
    rf"(?<![\w/.-])(?:#(\d+)|({_UUID}|[A-Za-z]{{1,12}}(?:[-_][A-Za-z]{{1,8}})?[-_][A-Za-z]?\d[\w.-]*\b"
    r"|[A-Z]{1,4}\d{2,}|(?=[a-f]*\d)[0-9a-f]{7,64}))(?![\w/-])"
)
_MARKER = r"\s*(?:[-*+\u2022]\s+|\d+[.)]\s+|#{1,4}\s+)"
_KEY_AND_VALUE = r"([A-Za-z][A-Za-z _-]{0,24}?):\s+(\S.*)"
_INLINE_PAIR = r"(?:^|[(\[,;|]\s*|\s)([A-Za-z][\w]{0,24})(?::\s+|=)[\"']?((?:[^,;|()\[\]\"'=](?!\w+=))+)"
_NAMED_ID = r"(?i)\b(id|key|slug)\b:? [\"']?([\w.-]*\w)"
_LEADING_ID = r"\[(\d+)\]|(\d+)(?:: | [-|\u2013\u2014] |\t|  )"
_LINK = r"\[([^\]]+)\]\(([^\s)]+)\)"
_CODE = r"(?!\d{4}-\d\d)(?:[\w-]*\d[\w-]{2,}|[\w-]{2,}\d|[A-Z]{2,8}(?:-[A-Z]+)*)"
_TABLE_LINE = r"\|.*\|| \| |^[-+]{5,}$"
_SERIES = r"[\w.-]+(?:, [\w.-]+)+"
_BARE_SERIES = r"(?=.*[A-Za-z])[\w./-]+(?:, ?[\w./-]+)+"
_REPORT_OF_WORK = r"(?:Successfully \w+|(?:Creat|Sav|Add|Append|Updat|Mov|Renam|Copi|Export|Delet|Remov)ed|Wrote) "
_FILE_NAME = r"[^\s:].*\.[A-Za-z][A-Za-z0-9]{0,4}"


@dataclass(frozen=True, eq=False)
class Row:
    """One thing that an answer tells of."""

    fields: JsonObject  # its values; in JSON, lists and objects too
    entity: Words  # what it is, by the key that holds it or else the tool's name
    table: str = ""  # the same for the rows of one list, and empty for what is in no list
    at: Path | None = None  # where it is in the JSON; None in prose
    parents: JsonObject = field(default_factory=dict)  # what names the rows that hold it, as in {"run_id": 3}
    is_bare: bool = False  # a list's item or an object's key, which has no name of its own

    def identifiers(self) -> list[str]:
        """The fields that may tell it from the others of its kind, the likeliest first."""
        ranked = []
        for key, value in self.fields.items():
            *before, last = words_of(key) or ("",)
            is_own = set(before) <= set(self.entity)
            if type(value) in (str, int) and is_own and (last in NAMING or last in self.entity or self.is_bare):
                ranked.append((IDENTIFIERS.index(last) if last in IDENTIFIERS else len(IDENTIFIERS), key))
        if self.first_key:
            ranked.append((len(IDENTIFIERS) - 1, self.first_key))
        return [key for _, key in sorted(ranked, key=lambda entry: entry[0])]

    @property
    def first_key(self) -> str:
        """A listed row's first field, if it holds a code under a name of the domain's own, such as `sku` or `isbn`."""
        key, value = next(iter(self.fields.items()), ("", None))
        is_code = isinstance(value, str) and re.fullmatch(_CODE, value)
        is_named = not NAMING.isdisjoint(words_of(key)) or "id" in self.fields
        return key if self.table and is_code and not is_named and not set(words_of(key)) <= set(self.entity) else ""


def rows_in(reply: Json, entity: Words) -> list[Row]:
    """Every row of a result, outer ones first. `entity` is what the tool is about."""
    content = content_of(reply)
    if isinstance(content, str) and content.startswith(("[", "{")) and len(content) <= _LONGEST_TEXT:
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            content = parse_json(json.dumps(ast.literal_eval(content)))  # as Python's str() writes a list of rows
    if isinstance(content, str):
        return list(islice(_text_rows(content[:_LONGEST_TEXT], entity), _MOST_ROWS))
    return list(islice(_json_rows(content, entity, (), {}), _MOST_ROWS))


def main_list(rows: Sequence[Row]) -> list[Row]:
    """The rows of the list that an answer is about: an outermost one, of objects or ids if it can, and the longest."""
    listed = [row for row in rows if row.table and row.table.count("*") == 1]
    sizes = Counter(row.table for row in listed)
    first = min(listed, key=lambda row: (row.is_bare or row.table in _LOOSE, -sizes[row.table]), default=None)
    return [row for row in listed if first and row.table == first.table]


def _json_rows(value: Json, entity: Words, at: Path, parents: JsonObject) -> Iterator[Row]:
    table = "".join("/*" if isinstance(step, int) else f"/{step}" for step in at)
    if len(at) > _DEEPEST:
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, dict):
                yield from _json_rows(item, entity, (*at, index), parents)
            elif type(item) in (str, int):
                yield Row({"_".join(entity) or "name": item}, entity, f"{table}/*", (*at, index), parents, True)
    elif isinstance(value, dict) and _is_keyed_by_data(value):
        for key, item in value.items():
            fields = {"path" if re.fullmatch(_FILE_NAME, key) else "id": key} | (item if type(item) is dict else {})
            yield Row(fields, entity, f"{table}/*", None, parents, type(item) is not dict)
    elif isinstance(value, dict):
        row = Row(value, entity, table if "*" in table else "", at, parents)
        yield row
        own = {"_".join(dict.fromkeys((*entity[-1:], *words_of(key)))): value[key] for key in row.identifiers()}
        for key, inner in value.items():
            if isinstance(inner, dict | list):
                is_wrapper = _WRAPPERS.issuperset(words_of(key))
                yield from _json_rows(inner, entity if is_wrapper else words_of(key), (*at, key), parents | own)


def _is_keyed_by_data(value: JsonObject) -> bool:
    is_uniform = len({type(item) for item in value.values()}) == 1
    return is_uniform and all(re.search(r"\d|\.\w|[ /]", key) for key in value)


def _text_rows(text: str, entity: Words) -> Iterator[Row]:
    lines = [line[:_LONGEST_LINE].translate(_BOX_DRAWING) for line in text.splitlines()]
    if len(lines) == 1 and re.fullmatch(_BARE_SERIES, lines[0]):
        key = "_".join(entity) or "name"
        yield from (Row({key: one}, entity, "series*", is_bare=True) for one in re.split(", ?", lines[0]))
        return
    if records := _delimited(lines) or _aligned(lines):
        yield from (Row(record, entity, "table*") for record in records)
        return
    if len(lines) == 1 and re.fullmatch(_SERIES, lines[0]):
        key = "_".join(entity) or "name"
        yield from (Row({key: one}, entity, "series*", is_bare=True) for one in lines[0].split(", "))
        return
    for is_table, group in groupby(lines, key=lambda line: bool(re.search(_TABLE_LINE, line))):
        block = list(group)
        records = _piped(block) if is_table else []
        yield from (Row(record, entity, "table*") for record in records)
        if not records:
            yield from _line_rows(block, entity)


def _delimited(lines: list[str]) -> list[JsonObject]:
    """The rows of a text that is CSV or TSV from its first line."""
    for delimiter in ",\t":
        if len(lines) > 1 and re.fullmatch(rf'"?[A-Za-z_]\w*"?(?:{delimiter}"?[A-Za-z_][\w ]*"?)+', lines[0]):
            try:
                head, *rest = csv.reader(lines, delimiter=delimiter)
            except csv.Error:
                return []
            return [dict(zip(head, cells, strict=True)) for cells in rest if len(cells) == len(head)]
    return []


def _aligned(lines: list[str]) -> list[JsonObject]:
    """The rows of a table whose columns are set apart by spaces. Its head is in capitals, or has a rule under it."""
    table = [re.split(r" {2,}", line.strip()) for line in lines if line.strip() and "|" not in line]
    for head, below, *rest in (table[at:] for at in range(min(3, len(table) - 1))):
        is_ruled = not "".join(below).strip("-= ")
        if len(head) > 1 and (is_ruled or re.fullmatch(r"[A-Z _-]+", "".join(head))):
            rows = (cells for cells in (rest if is_ruled else (below, *rest)) if len(cells) == len(head))
            return [dict(zip(map(str.lower, head), cells, strict=True)) for cells in rows]
    return []


def _piped(lines: list[str]) -> list[JsonObject]:
    """The rows of a Markdown table. Its head holds no digit, which tells it from a list of lines with bars."""
    table = [
        [_plain(re.sub(_LINK, r"\1", cell)) for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
        for line in lines
    ]
    head, *rest = [cells for cells in table if not re.fullmatch(r"[-:=+ ]*", "".join(cells))] or [[]]
    if re.search(r"\d|: ", "".join(head)):
        return []
    return [dict(zip(head, cells, strict=True)) for cells in rest if len(cells) == len(head)]


def _line_rows(lines: list[str], entity: Words) -> Iterator[Row]:
    """A run of `Key: value` lines is one row. Any other line is one if it is short, or in a list, or has an id."""
    record: JsonObject = {}
    for line in (*lines, ""):
        marker = re.match(_MARKER, line)
        text = _plain(line[marker.end() if marker else 0 :])
        pair = re.fullmatch(_KEY_AND_VALUE, text)
        # In a list, "groceries: three items" is an entry, and only a key that names or an indented one is a field.
        is_field = pair and (not marker or record or NAMING.issuperset(words_of(pair[1])))
        if record and (not pair or not is_field or pair[1] in record):
            yield Row(record, entity, "record*")
            record = {}
        if pair and not record and pair[1].endswith("s") and re.fullmatch(_SERIES, pair[2]):  # "Tables: a, b"
            noun = words_of(pair[1])[-1:]
            yield from (Row({noun[0]: one}, noun, "series*", is_bare=True) for one in pair[2].rstrip(".").split(", "))
        elif pair and is_field:
            first, *others = re.split(r"(?:[,;]| \|) (?=[A-Za-z][\w ]{0,24}: )", pair[2])
            record |= {pair[1]: first, **dict(other.split(": ", 1) for other in others)}
        elif text and not text.endswith(":"):
            fields = _fields_of_line(text, entity)
            if marker or len(text.split()) <= 3 or not {"id", "path"}.isdisjoint(fields):
                loose = "line*" if not marker else "heading*" if "#" in marker[0] else "bullet*"
                listed = "entry*" if re.search(r"(?i)\bid[:=]", text) else "list*"
                yield Row(fields, entity, listed if "id" in fields else loose)


def _fields_of_line(text: str, entity: Words) -> JsonObject:
    link, text = re.search(_LINK, text), re.sub(_LINK, r"\1", text)
    fields: JsonObject = {key.lower(): value.strip() for key, value in re.findall(_INLINE_PAIR, text)}
    for key, value in re.findall(_NAMED_ID, text):
        fields[key.lower()] = value
    if (found := re.search(_ID, text)) and fields.keys().isdisjoint(IDENTIFIERS):
        fields["id"] = found[1] or found[2]
    elif found := re.match(_LEADING_ID, text):
        fields.setdefault("id", found[1] or found[2])
    elif (found := re.match(r"([A-Za-z]+) (\d+)(?::| [-(])", text)) and words_of(found[1]) == entity[-1:]:
        fields.setdefault("id", found[2])  # as in "Order 17: shipped"
    elif link and (found := re.search(URI_ENDING, link[2])) and words_of(found[1]) == entity[-1:]:
        fields.setdefault("id", found[2])
    bare = re.sub(r"\[\w*\]|^@(?![\w-]+/)", "", text)  # without tags, or the sign before a user's name
    parts = [part.strip(" '\"") for part in re.split(r" [-|\u2013\u2014] |: | \(|\t|, ", bare)]
    names = [re.sub(rf"^#?{re.escape(fields.get('id', ''))}\b", "", part).strip() for part in parts]
    if name := next(filter(None, names), ""):
        fields = ({"path": name} if re.fullmatch(_FILE_NAME, name) else {}) | fields
        fields.setdefault("name", name)
    if path := re.search(r"(?<=\s)[\w.-]*(?:/[\w.-]+)+\.[A-Za-z]\w{0,4}\b", text):
        fields["path"] = path[0] if " " not in str(fields.get("path", "")).partition("/")[2] else fields["path"]
    if re.match(_REPORT_OF_WORK, text):  # the name is only a part of the sentence
        if files := re.findall(r"[\w./\\~-]+\.[A-Za-z]\w{0,4}\b", text):
            fields["path"] = files[-1]
        if re.match(_REPORT_OF_WORK, str(fields.get("name"))):
            quoted = re.search(r"""(['"])(.+)\1""", text)
            fields["name"] = quoted[2] if quoted else str(fields["name"]).split()[-1].rstrip(".")
    if aside := re.search(r"\(([\w.-]+)\)", text):
        fields.setdefault("code", aside[1])
    return fields


def _plain(text: str) -> str:
    """Without Markdown's emphasis."""
    return text.replace("**", "").replace("`", "").strip()
