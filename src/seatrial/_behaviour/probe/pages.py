"""The rules for lists that come in pages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from seatrial._behaviour.probe.replies import Replies, call_text
from seatrial._calls.model import Result
from seatrial._calls.names import word_set, words_of
from seatrial._calls.paging import Page, Walk, size_of
from seatrial._calls.rows import Row, main_list
from seatrial._core.findings import Severity
from seatrial._core.rules import Evidence, rule
from seatrial._core.text import count, listing, shorten, visible

_FEEDS = word_set("poll tail stream watch change event feed log sync")
_ROW_WORDS = word_set("result item row count hit record entry match limit number of num max maximum per page size top")
_NOT_OF_ROWS = r"(?i)\b(?:per|each) (?!page|request|call|response)|char(?:acter)?s\b|\b(?:bytes|tokens|lines|depth)\b"


def _fault(walk: Walk, message: str, pages: Sequence[Page]) -> Evidence:
    lines = []
    for page in pages:
        rows = listing((shorten(identity, 40) for identity in walk.identities(page)), most=6) or "no rows"
        lines.append(visible(f"{call_text(page.result.case)} gives {rows}"))
    calls = tuple(page.result.case for page in pages)
    subject = walk.subject
    return Evidence(
        message, subject.kind, subject.name, witness=calls[-1].arguments, evidence="\n".join(lines), calls=calls
    )


def _is_endless(walk: Walk) -> bool:
    # A feed of changes rightly hands out a cursor to ask again with.
    if not _FEEDS.isdisjoint(words_of(walk.subject.name)) and not walk.pages[-1].rows:
        return False
    if walk.loops or walk.has_ended:
        return walk.loops
    rows = sum(len(page.rows) for page in walk.pages)
    claims_more = walk.pages[-1].claims_more(walk.position.role)
    return claims_more and walk.has_seen_all and (walk.ends_in_empty_pages or rows >= 1.5 * len(walk.walked))


def _first_repeat(walk: Walk) -> tuple[Page, Page, list[str]] | None:
    """Two pages that share rows, though the list in one page has no row twice."""
    reference = walk.identities(walk.whole or walk.pages[0])
    if len(set(reference)) < len(reference) or not (walk.whole or walk.pages[0].rows[0].identifiers()):
        return None
    earlier: dict[str, Page] = {}
    for page in walk.pages:
        if shared := [identity for identity in walk.identities(page) if identity in earlier]:
            # Asked for a page past the end, some servers give the last one again.
            is_past_the_end = not walk.whole and page is walk.pages[-1] and len(shared) == len(page.rows)
            is_promised = walk.pages[-2].has_more or (walk.pages[0].total or 0) > len(earlier)
            return None if is_past_the_end and not is_promised else (earlier[shared[0]], page, shared)
        earlier |= dict.fromkeys(walk.identities(page), page)
    return None


def _strays(walk: Walk) -> list[tuple[Page, str]]:
    """The rows of later pages that are not in the one large page, where that is known to hold the whole list."""
    whole, first, role = walk.whole, walk.pages[0], walk.position.role
    if whole is None or not walk.is_whole_complete or whole.claims_more(role):
        return []
    everything = set(walk.identities(whole))
    if not (first.claims_more(role) or whole.total == len(whole.rows)) or set(walk.identities(first)) - everything:
        return []
    return [(page, one) for page in walk.pages for one in walk.identities(page) if one not in everything]


@rule(
    "response.pages-endless",
    Severity.WARNING,
    on=Walk,
    why="An agent that follows the pages goes on until its context is full.",
    fix="On the last page, leave the cursor out and say that there is no more.",
)
def pages_endless(walk: Walk) -> Iterator[Evidence]:
    if _is_endless(walk) and not _strays(walk):
        how = "a cursor comes again" if walk.loops else f"there is always more, after all {len(walk.walked):,} rows"
        yield _fault(walk, f"its pages never end: {how}", walk.pages[-2:])


@rule(
    "response.page-repeats",
    Severity.WARNING,
    on=Walk,
    why="A client that follows the pages shows the same rows twice, and counts them twice.",
    fix="Start each page after the last row of the one before, in an order that has no ties.",
)
def page_repeats(walk: Walk) -> Iterator[Evidence]:
    if not (_is_endless(walk) or _strays(walk)) and (repeat := _first_repeat(walk)):
        earlier, later, shared = repeat
        places = f"page {walk.pages.index(earlier) + 1} and again on page {walk.pages.index(later) + 1}"
        yield _fault(walk, f"gives the row {visible(shorten(shared[0], 60))} on {places}", (earlier, later))


@rule(
    "response.page-skips",
    Severity.WARNING,
    on=Walk,
    why="A client that follows the pages never sees some rows, and nothing tells it so.",
    fix="Start each page right after the last row of the one before, in an order that has no ties.",
)
def page_skips(walk: Walk) -> Iterator[Evidence]:
    if _is_endless(walk) or _strays(walk) or _first_repeat(walk):
        return
    walked, total = walk.walked, walk.pages[0].total
    if walk.whole and walk.starts_late:
        yield _fault(walk, "its first page starts further on, the larger it is", (*walk.pages, walk.whole))
    if walk.whole and (walk.has_ended or len(walked) > 2 * len(walk.whole.rows)):
        everything, first = walk.identities(walk.whole), walk.identities(walk.pages[0])
        # If the pages hold rows that the whole list lacks, the size changes the search, and they do not compare.
        is_its_start = not walk.is_whole_complete and everything[: len(first)] == first
        is_comparable = walked <= set(everything) or is_its_start or not walk.has_ended
        if is_comparable and (missed := [one for one in everything if one not in walked]):
            before = set(everything[: everything.index(missed[0])][-1:])
            at = next((at for at, page in enumerate(walk.pages) if before & set(walk.identities(page))), 0)
            message = f"its pages leave out {count(len(missed), 'row')}, such as {visible(shorten(missed[0], 60))}"
            yield _fault(walk, message, (walk.whole, *walk.pages[at : at + 2]))
            return
    most_lost = max(len(walk.pages), len(walk.pages[0].rows) - 1)  # one row a page, or a short last page
    is_unseen = not walk.whole or not walk.is_whole_complete
    if is_unseen and walk.has_ended and total and 0 < total - len(walked) <= most_lost and walk.pages[1:]:
        yield _fault(walk, f"its pages hold {len(walked):,} of the {total:,} rows that it counts", walk.pages[-2:])


@rule(
    "response.page-strays",
    Severity.WARNING,
    on=Walk,
    why="A client that follows the pages of a search gets rows that do not match it.",
    fix="Apply the same filters to every page as to the first.",
)
def page_strays(walk: Walk) -> Iterator[Evidence]:
    for page, identity in _strays(walk)[:1]:
        row = visible(shorten(identity, 60))
        message = f"gives the row {row} on page {walk.pages.index(page) + 1}, though the whole list lacks it"
        yield _fault(walk, message, (*filter(None, [walk.whole]), page))


@rule(
    "response.limit-ignored",
    Severity.WARNING,
    on=Replies,
    why="An agent sets a limit to protect its context, and gets more rows all the same.",
    fix="Return no more rows than the limit.",
)
def limit_ignored(replies: Replies) -> Iterator[Evidence]:
    seen = replies.seen
    if (size := size_of(seen.subject)) is None or re.search(_NOT_OF_ROWS, size.description):
        return
    groups: dict[str, list[tuple[int, Result]]] = {}
    for result in seen.working:
        limit, rows = size.value_in(result.case.arguments), main_list(result.rows)
        is_limited = _are_the_limited_rows(rows, result, {*size.words} - _ROW_WORDS, seen.subject.signature.entity)
        if type(limit) is int and 0 < limit < len(rows) and is_limited:
            groups.setdefault(seen.without(result.case, size), []).append((limit, result))
    for over in groups.values():
        (limit, result), *others = sorted(over, key=lambda entry: entry[0])
        rows = main_list(result.rows)
        # If the rows follow the limit in another way, it counts something else, such as hits without their context.
        is_same = [len(other.rows) == len(result.rows) for _, other in others]
        is_one_over = [len(main_list(other.rows)) - more == len(rows) - limit == 1 for more, other in others]
        if all(is_same) if not others and len(rows) == limit + 1 else others and (all(is_same) or all(is_one_over)):
            message = f"gives {count(len(rows), 'row')} when {size.label} is {limit}"
            yield replies.proven(message, result)
            return


def _are_the_limited_rows(rows: Sequence[Row], result: Result, nouns: set[str], entity: Sequence[str]) -> bool:
    if not rows or (nouns - {"k", "n", "first", "take"} and nouns.isdisjoint(rows[0].entity)):
        return False
    if rows[0].at is None and rows[0].table != "table*":  # lines of prose are rows only if each has an id of its own
        ids = Counter(str(row.fields[names[0]]) for row in rows if (names := row.identifiers()) and names[0] != "name")
        return len(ids) == len(rows)
    lists = [value for row in result.rows if not row.table for value in row.fields.values() if isinstance(value, list)]
    return len(lists) <= 1 or not set(rows[0].entity).isdisjoint(entity)
