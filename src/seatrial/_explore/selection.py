"""Measuring whether a model picks the right tool. Nothing is called, so tools that write take part too."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from seatrial._explore.model import Model
from seatrial._explore.prompts import NO_TOOL, pick_question, requests_question
from seatrial._explore.record import Exploration, Pick
from seatrial._explore.replies import read_pick, read_requests


def measure_selection(
    record: Exploration,
    model: Model,
    names: Sequence[str],
    *,
    each: int,
    given: Mapping[str, Sequence[str]],
    doing: Callable[[str], None],
) -> None:
    """Record the tool that the model picks for each request.

    Every tool gets its first request before any gets a second, so that a budget's end favours none.
    """
    tools = record.snapshot.tools
    requests = {name: list(given[name]) for name in names if given.get(name)}
    for index in range(max([each, *map(len, requests.values())])):
        for name in names:
            if name not in requests:
                doing(f"writing requests for {name}")
                written = model.ask(requests_question(tools[name], each), read_requests) or []
                requests[name] = [request for request in written if not _names_the_tool(name, request)][:each]
                if not requests[name]:
                    record.note(f"Tool choice was not measured for {name}: the model wrote no fair request for it.")
            for request in requests[name][index : index + 1]:
                doing(f"picking a tool for a request meant for {name}")
                if (chosen := model.ask(pick_question(tools, request), read_pick)) is not None:
                    is_none = chosen not in tools and chosen.lower() in (NO_TOOL, "none", "")
                    pick = Pick(name, request, "user" if given.get(name) else "model", None if is_none else chosen)
                    record.picks.append(pick)


def _names_the_tool(name: str, request: str) -> bool:
    """Whether a request spells out a name such as `search_notes`, and so tests nothing. "search" alone is fine."""
    return bool(re.search(r"[_.-]|[a-z][A-Z]", name)) and name.lower() in request.lower()
