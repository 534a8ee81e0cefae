"""Following a list from page to page, by cursor, offset or page number."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from seatrial._calls.answers import content_of
from seatrial._calls.model import Case, Origin, Purpose, Result, Source
from seatrial._calls.names import words_of
from seatrial._calls.parameters import Parameter, Role
from seatrial._calls.planner import Subject
from seatrial._calls.pool import holds_address
from seatrial._calls.rows import Row, main_list
from seatrial._calls.variations import Change
from seatrial._core.json_values import ABSENT, Json, JsonObject, one_line

MOST_PAGES = 16
_PAGES_AIMED_AT = 8
_LARGEST_PAGE = 100
_MOST_EMPTY_PAGES = 3
_NEXT_FIELDS = {
    Role.CURSOR: (r"^(?:next|end) .*(?:cursor|token|key|marker|page)$|^continuation|^next$", r"cursor$|page token$"),
    Role.OFFSET: (r"^next (?:offset|start|skip|index)",),
    Role.PAGE: (r"^next page(?: number)?$",),
}
_MORE_FIELDS = r"^(?:ha[sv]e? )?(?:more|next)(?: \w+)?$"
_LAST_FIELDS = r"^(?:is )?last(?: page)?$"
_TOKEN = r"([\w+/=.~:%|-]*[\w=])"
_IN_PROSE = rf"(?i)\b((?:next|total|has)[ _]?(?:page[ _]?)?(?:cursor|token|offset|page|more)s?)\W{{1,5}}{_TOKEN}"
_GIVEN_AS = rf"""(?i)\b({{}})[`*"']{{{{0,2}}}}(?: ?[:=][ *]*["'`]?| ["'`]){_TOKEN}"""  # as in after="x"
_ABOUT_PAGES = r"(?i)\b(?:more|next|again|continue|pages?|pass|use|showing)\b|^\W*\w+\W+\S+$"  # unlike a row
_COUNTED = (
    r"(?im)^\W*found (\d{1,9}) |^\W*total(?: (?:results|count|matches))?\W{1,4}(\d{1,9})(?: \w+s)?\W*$"
    r"|page \d+ of \d+\W{1,3}(\d{1,9}) [a-z ]+\W*$"
)
_OWN_KEYS = ("id", "uuid", "guid", "uid", "slug", "sha")
_OF_A_PLACE = ("score", "rank", "position", "index", "relevance")

Send = Callable[[Case], Result | None]


def position_of(subject: Subject) -> Parameter | None:
    """The parameter that says which page to give."""
    signature = subject.signature
    return next(iter([*signature.having(Role.CURSOR), *signature.having(Role.OFFSET, Role.PAGE)]), None)


def size_of(subject: Subject) -> Parameter | None:
    """The parameter that says how many rows to give, if there is only one."""
    sizes = subject.signature.having(Role.SIZE)
    return sizes[0] if len(sizes) == 1 else None


class Page:
    """One answer as a page: its rows, and what it says about the rest."""

    def __init__(self, result: Result, position: Parameter | None = None) -> None:
        self.result, self.rows, self._position = result, main_list(result.rows), position
        self.fields: JsonObject = {}
        if isinstance(content := content_of(result.reply), str):
            ends = content[-2_000:] + "\n" + content[:500]
            names = f"cursor|{re.escape(position.name)}" if position and position.role is Role.CURSOR else "cursor"
            advice = "\n".join(line for line in ends.splitlines() if re.search(_ABOUT_PAGES, line))
            for name, text in (*re.findall(_IN_PROSE, ends), *re.findall(_GIVEN_AS.format(names), advice)):
                value = {"true": True, "false": False, "null": None, "none": None}.get(text.lower(), text)
                self.fields.setdefault(" ".join(words_of(name)), value)
            if found := re.search(r"(?i)(?:\d ?[-\u2013] ?|showing )\d+ of (\d+)", content):
                self.fields["total"] = found[1]
            elif (found := re.search(_COUNTED, ends)) and int(counted := "".join(found.groups(""))) > len(self.rows):
                self.fields["total"] = counted  # a smaller number may count only this page
            if found := re.search(r"(?i)(?<![a-z])page\W{1,4}\d+(?: of |/)(\d+)", ends):
                self.fields["total page"] = found[1]
        envelope = result.reply if isinstance(result.reply, dict) else {}
        for table in (*(row.fields for row in result.rows if not row.table), envelope):
            plain = {" ".join(words_of(key)): v for key, v in table.items() if not isinstance(v, dict | list)}
            self.fields = plain | self.fields

    def next_field(self, role: Role) -> str:
        own = [f"^(?:next )?{' '.join(self._position.words)}$"] if self._position and role is Role.CURSOR else []
        patterns = (*_NEXT_FIELDS[role], *own)
        matching = (name for pattern in patterns for name in self.fields if re.search(pattern, name))
        places = (name for name in matching if type(self.fields[name]) is not bool and not name.startswith("prev"))
        return next((name for name in places if name != "next" or " " not in str(self.fields[name])), "")

    @property
    def has_more(self) -> bool | None:
        for name, flag in self.fields.items():
            if type(flag) is bool and re.search(f"{_MORE_FIELDS}|{_LAST_FIELDS}", name):
                return flag != bool(re.search(_LAST_FIELDS, name))
        return None

    def claims_more(self, role: Role) -> bool:
        return bool(self.fields.get(self.next_field(role))) if self.has_more is None else self.has_more

    def number(self, pattern: str) -> int | None:
        found = (str(value) for name, value in self.fields.items() if re.search(pattern, name))
        return next((int(text) for text in found if re.fullmatch(r"[0-9]{1,9}", text)), None)

    @property
    def total(self) -> int | None:
        return self.number(r"^total(?: (?!page)\w+)?$")


@dataclass(eq=False)
class Walk:
    """The pages of one list, and the same list in one large page where the tool can give that."""

    subject: Subject
    position: Parameter
    whole: Page | None = None
    is_whole_complete: bool = False
    pages: list[Page] = field(default_factory=list)
    has_ended: bool = False  # the last page said so, or was short
    loops: bool = False  # a cursor came again
    starts_late: bool = False  # the first page of two rows lacks the row of the first page of one

    @cached_property
    def _key(self) -> str | None:
        rows = (self.whole or self.pages[0]).rows
        names = rows[0].identifiers() if rows and not rows[0].is_bare else []
        return next(
            (name for name in names if len({one_line(row.fields.get(name)) for row in rows}) == len(rows)), None
        )

    def identities(self, page: Page) -> list[str]:
        """What tells each row from the others. Without one large page, no single field is known to."""
        return [self._identity(row) for row in page.rows]

    def _identity(self, row: Row) -> str:
        if self._key in row.fields and (self.whole or "".join(words_of(str(self._key))[-1:]) in _OWN_KEYS):
            return one_line(row.fields[str(self._key)])
        return one_line({key: value for key, value in row.fields.items() if key.lower() not in _OF_A_PLACE})

    @property
    def walked(self) -> set[str]:
        return {identity for page in self.pages for identity in self.identities(page)}

    @property
    def has_seen_all(self) -> bool:
        if self.whole and self.is_whole_complete:
            return self.walked >= set(self.identities(self.whole))
        return (total := self.pages[0].total) is not None and len(self.walked) >= total

    def has_same_data(self, other: Walk) -> bool:
        """Whether the list had the same rows both times. Where rows come and go, sound pages overlap too."""
        mine, theirs = (set(walk.identities(walk.whole or walk.pages[0])) for walk in (self, other))
        return mine == theirs

    @property
    def ends_in_empty_pages(self) -> bool:
        last = self.pages[-_MOST_EMPTY_PAGES:]
        return len(last) == _MOST_EMPTY_PAGES and not any(page.rows for page in last)


class Stride(Enum):
    """The size of a walk's pages."""

    SMALL = auto()
    ONE_MORE = auto()  # so that the pages part between other rows, which may tie
    ALL_BUT_ONE = auto()  # a last page of one row is the one that a mistake in rounding or comparing loses

    def rows(self, count: int) -> int:
        small = max(min(2, count - 1), math.ceil(count / _PAGES_AIMED_AT))
        return count - 1 if self is Stride.ALL_BUT_ONE else small + (self is Stride.ONE_MORE)


def walk_pages(subject: Subject, start: Case, send: Send, stride: Stride = Stride.SMALL) -> Walk | None:
    """Fetch the list that `start` gives in one large page, and then in small ones. None if it has no pages."""
    position, size = position_of(subject), size_of(subject)
    if position is None:
        return None

    def fetch(values: dict[Parameter, Json]) -> Page | None:
        if holds_address(values.get(position)):
            return None
        chosen = {one: Origin(value, Source.PAGING) for one, value in values.items()}
        case = subject.with_values(start, chosen, Purpose.BOUNDARY)
        result = case and send(replace(case, label=Change.PAGE, parameter=position.label))
        return Page(result, position) if result and result.succeeded else None

    walk, sized = Walk(subject, position), {}
    at_start = {} if position.is_required else {position: ABSENT}
    if size and at_start and position.role is Role.PAGE:
        one, two = (fetch({**at_start, size: rows}) for rows in (1, 2))
        if one and two and (len(one.rows), len(two.rows)) == (1, 2):
            short = Walk(subject, position, two, pages=[one], starts_late=True)
            if short.walked.isdisjoint(short.identities(two)):
                return short
    if size:
        least, greatest = size.bounds
        largest = int(min(greatest or _LARGEST_PAGE, _LARGEST_PAGE))
        if (whole := fetch({**at_start, size: largest})) is None or not whole.rows:
            return None
        claims_more = whole.claims_more(position.role)
        walk.whole, count = whole, max(whole.total or 0, len(whole.rows))
        # A server may cut a page shorter than it was asked to, so only a page that is short by far is the whole list.
        walk.is_whole_complete = count == len(whole.rows) < largest and (not claims_more or count % 5 != 0)
        sized = {size: int(min(max(least or 1, stride.rows(count)), largest))}
    page = fetch({**at_start, **sized})
    if page is None or not page.rows:
        return None
    walk.pages.append(page)
    for value in _positions(walk, next(iter(sized.values()), None), lambda value: fetch({**sized, position: value})):
        if len(walk.pages) >= MOST_PAGES or (page := fetch({**sized, position: value})) is None:
            break
        walk.pages.append(page)
    return walk


def _positions(walk: Walk, size: int | None, fetch: Callable[[Json], Page | None]) -> Iterator[Json]:
    """Where each next page is. Between two, the caller adds the page that it fetched to the walk."""
    role, first = walk.position.role, walk.pages[0]
    name, used = first.next_field(role), set()
    if walk.position.is_last_id and not name:
        yield from _last_ids(walk, size)
        return
    if role is Role.CURSOR and not first.fields.get(name):
        walk.has_ended = bool(name) or first.has_more is False  # or else we do not see where its cursor is
        return
    at = 0 if first.fields.get(name) else _first_position(walk, fetch)
    while not walk.ends_in_empty_pages:
        page = walk.pages[-1]
        if first.fields.get(name):
            following = page.fields.get(name) if page.has_more is not False else None
            walk.has_ended, walk.loops = not following, bool(following) and following in used
            if walk.has_ended or walk.loops:
                return
            used.add(following)
            yield following
            continue
        at += 1 if role is Role.PAGE else len(page.rows) or size or 1
        if _is_last(walk, size):
            walk.has_ended = True
            fetch(at)  # agents ask for one page too many
            return
        if len(walk.pages) > 1 and page.rows and walk.identities(page) == walk.identities(walk.pages[-2]):
            return
        yield at


def _last_ids(walk: Walk, size: int | None) -> Iterator[Json]:
    """The id of each page's last row, for a list that goes on after the row that it is given."""
    used: list[Json] = []
    while (rows := walk.pages[-1].rows) and not _is_last(walk, size):
        key = next((name for name in rows[-1].identifiers() if words_of(name)[-1:] == ("id",)), None)
        if key is None or rows[-1].fields[key] in used:
            return
        used.append(rows[-1].fields[key])
        yield used[-1]
    walk.has_ended = True


def _first_position(walk: Walk, fetch: Callable[[Json], Page | None]) -> int:
    """Whether the first page is number 0 or 1, and the first row likewise."""
    position, first = walk.position, walk.pages[0]
    for stated in (position.value_in(first.result.case.arguments), position.default):
        if type(stated) is int:
            return stated
    if position.bounds[0] == 1:
        return 1
    explicit = fetch(1)
    return int(explicit is not None and walk.identities(explicit) == walk.identities(first))


def _is_last(walk: Walk, size: int | None) -> bool:
    page = walk.pages[-1]
    if page.has_more is not None:
        return not page.has_more
    if (pages := page.number(r"^(?:(?:total|num|last) page|page count)$")) is not None:
        return len(walk.pages) >= pages
    return walk.has_seen_all or len(page.rows) < min(size or math.inf, len(walk.pages[0].rows))
