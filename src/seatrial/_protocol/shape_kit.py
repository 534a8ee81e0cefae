"""The parts that message shapes are built from. A shape judges a value and says, in plain words, what is wrong."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from seatrial._core.json_values import Json, one_line, pointer
from seatrial._core.text import listing, shorten

MOST_MISMATCHES = 100  # in one list or map; the rest would repeat them


class Mismatch(NamedTuple):
    """One way in which a message departs from what clients expect. It reads as `f"{pointer} {message}"`."""

    pointer: str
    message: str
    fatal: bool = True  # at least one official SDK client loses the whole message over it


Judge = Callable[[Json, str], list[Mismatch]]  # a value and the revision; pointers start at the value


class Shape(NamedTuple):
    expected: str  # completes "must be ..."
    fits: Callable[[Json], bool]
    inside: Judge | None = None  # for a value that fits, what is wrong within it
    harmless: Callable[[Json], bool] | None = None  # misfits that every official client lets through
    required: bool = False


def judge(shape: Shape, value: Json, revision: str, *, optional: bool = False) -> list[Mismatch]:
    if shape.fits(value):
        return shape.inside(value, revision) if shape.inside else []
    or_absent = " or left out" if optional and value is None else ""
    fatal = not (shape.harmless and shape.harmless(value))
    return [Mismatch("", f"is {_described(value)}, but must be {shape.expected}{or_absent}", fatal)]


def under(key: str | int, mismatches: list[Mismatch]) -> list[Mismatch]:
    return [found._replace(pointer=pointer([key]) + found.pointer) for found in mismatches]


def _described(value: Json) -> str:
    if isinstance(value, list):
        return f"a list of {len(value):,}" if value else "an empty list"
    return "an object" if isinstance(value, dict) else shorten(one_line(value), 60)


def is_number(value: Json) -> bool:
    return type(value) is int or type(value) is float


def is_integer(value: Json) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


ANYTHING = Shape("present", lambda value: True)
STRING = Shape("a string", lambda value: isinstance(value, str))
BOOLEAN = Shape("true or false", lambda value: isinstance(value, bool))
NUMBER = Shape("a number", is_number)
INTEGER = Shape("an integer", is_integer)
OBJECT = Shape("an object", lambda value: isinstance(value, dict))


def needed(shape: Shape) -> Shape:
    return shape._replace(required=True)


def tolerated(shape: Shape, when: Callable[[Json], bool] | None = None) -> Shape:
    """The shape with harmless mismatches: those for which `when` holds, or without it all, at any depth."""
    if when:
        return shape._replace(harmless=when)

    def inside(value: Json, revision: str) -> list[Mismatch]:
        return [found._replace(fatal=False) for found in judge(shape, value, revision)]

    return shape._replace(inside=inside, harmless=lambda value: True)


def one_of(*words: str) -> Shape:
    return Shape(listing((f'"{word}"' for word in words), most=8, last="or"), lambda value: value in words)


def list_of(item: Shape) -> Shape:
    return Shape("a list", lambda value: isinstance(value, list), _each(item))


def map_of(item: Shape) -> Shape:
    return OBJECT._replace(inside=_each(item))


def _each(item: Shape) -> Judge:
    def inside(value: Json, revision: str) -> list[Mismatch]:
        found: list[Mismatch] = []
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            if wrong := judge(item, child, revision):
                is_full = len(found) >= MOST_MISMATCHES
                found += under(key, [mismatch for mismatch in wrong if mismatch.fatal or not is_full])
                if is_full and found[-1].fatal:
                    break
        return found

    return inside


def record(fields: Mapping[str, Shape] | None = None, /, **more: Shape) -> Shape:
    """An object with these fields. Others may stand beside them."""
    known = {**(fields or {}), **more}
    required = [key for key, shape in known.items() if shape.required]

    def inside(value: Json, revision: str) -> list[Mismatch]:
        found = [_missing(key, known[key], value) for key in required if key not in value]
        for key, child in value.items():
            if (shape := known.get(key)) and (wrong := judge(shape, child, revision, optional=not shape.required)):
                found += under(key, wrong)
        return found

    return OBJECT._replace(inside=inside)


MISSING: Json = object()  # what `harmless` is asked about when a required field is left out


def _missing(key: str, shape: Shape, value: Json) -> Mismatch:
    respelled = [other for other in value if other.replace("_", "").lower() == key.replace("_", "").lower()]
    hint = f" ({one_line(respelled[0])} is not its name)" if respelled else ""
    must = "" if shape.fits is ANYTHING.fits else f", but must be {shape.expected}"
    return Mismatch(pointer([key]), f"is missing{hint}{must}", not (shape.harmless and shape.harmless(MISSING)))


def chosen(choose: Callable[[Json, str], Shape]) -> Shape:
    """An object whose shape depends on what it holds, or on the revision."""
    return OBJECT._replace(inside=lambda value, revision: judge(choose(value, revision), value, revision))


def by_revision(revision: str, before: Shape, since: Shape) -> Shape:
    """An optional field of any type whose shape changed in `revision`."""

    def inside(value: Json, spoken: str) -> list[Mismatch]:
        return judge(since if spoken >= revision else before, value, spoken, optional=True)

    return ANYTHING._replace(inside=inside)


def tagged(tag: str, variants: Mapping[str, Shape], since: Mapping[str, str] | None = None) -> Shape:
    """An object whose `tag` field picks its shape. `since` has the revisions that brought the later variants."""
    untagged = record({tag: needed(one_of(*variants))})

    def inside(value: Json, revision: str) -> list[Mismatch]:
        name = value.get(tag)
        if not isinstance(name, str) or name not in variants:
            return judge(untagged, value, revision)
        found = judge(variants[name], value, revision)
        if since and revision < since.get(name, ""):
            # Today's clients take it; one that speaks only this revision does not.
            found.append(Mismatch(f"/{tag}", f'is "{name}", which exists only since {since[name]}', fatal=False))
        return found

    return OBJECT._replace(inside=inside)
