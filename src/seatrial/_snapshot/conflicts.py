"""A baseline that a git merge has left in conflict.

The server says what the merged contract is. What it cannot say, the reasons and the shapes, comes from both sides.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from seatrial._core.errors import FileError
from seatrial._core.json_values import same_json
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_staged, snapshot_from

Value = TypeVar("Value")

_HUNK = r"(?ms)^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?(?:\n|\Z)"


class Conflict(NamedTuple):
    ours: FullSnapshot
    theirs: FullSnapshot
    base: FullSnapshot  # empty if it is not known

    def resolved(self, current: FullSnapshot) -> FullSnapshot:
        """Our side, with the records of both. `current` decides between two new shapes of one tool."""
        ours, theirs, base = self

        def fitting_shape(name: str) -> object:
            fits_theirs = same_json(theirs.tools.get(name), current.tools.get(name))
            return (theirs if fits_theirs else ours).shapes[name]

        return replace(
            ours,
            acceptances=tuple((Counter(ours.acceptances) | Counter(theirs.acceptances)).elements()),
            accepted=_merged(
                ours.accepted, theirs.accepted, base.accepted, lambda id: f"{ours.accepted[id]}; {theirs.accepted[id]}"
            ),
            shapes=_merged(ours.shapes, theirs.shapes, base.shapes, fitting_shape),
        )


def _merged(
    ours: Mapping[str, Value], theirs: Mapping[str, Value], base: Mapping[str, Value], settle: Callable[[str], Value]
) -> dict[str, Value]:
    """Every entry of either side, as the side that changed it has it. `settle` gives one that both changed."""
    merged = {**theirs, **ours}
    for key in ours.keys() & theirs.keys():
        if theirs[key] not in (ours[key], base.get(key)):
            merged[key] = theirs[key] if ours[key] == base.get(key) else settle(key)
    return merged


def read_conflict(path: Path, text: str) -> Conflict:
    """Both sides of a file whose `text` has conflict markers. Raises FileError if either cannot be read."""
    # Git's own copies are whole, which one half of each hunk among the merged lines need not be.
    base, ours, theirs = (_staged(path, stage) for stage in (1, 2, 3))
    if ours is None or theirs is None:
        ours = snapshot_from(re.sub(_HUNK, r"\1", text), f"our side of {path}")
        theirs = snapshot_from(re.sub(_HUNK, r"\2", text), f"their side of {path}")
    return Conflict(ours, theirs, base or FullSnapshot())


def _staged(path: Path, stage: int) -> FullSnapshot | None:
    try:
        return load_staged(stage, path)
    except FileError:
        return None
