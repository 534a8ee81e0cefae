"""Picking one server's calls out of the traffic, and a sample of them."""

from __future__ import annotations

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from seatrial._behaviour.traffic.model import RecordedCall
from seatrial._behaviour.traffic.reader import TrafficReader
from seatrial._core.errors import FileError
from seatrial._core.secrets import MASK
from seatrial._core.text import count, listing, shorten
from seatrial._snapshot.model import Snapshot

_MOST_NAMES = 1_000  # of servers, or of one server's tools, that are kept in mind


class ServerCalls:
    """The recorded calls to one server's tools. Each iteration reads the files again.

    `snapshots` are versions of the server, and `name` is what the user's config calls it. At its end, an iteration
    raises FileError if a path gave no call. With `shared`, the paths serve several servers, and one of them will do.
    """

    def __init__(self, reader: TrafficReader, *snapshots: Snapshot, name: str = "", shared: bool = False) -> None:
        self.reader = reader
        self._shared = shared
        self._tools = {tool for snapshot in snapshots for tool in snapshot.tools}
        self._names = {snapshot.server_name for snapshot in snapshots} - {""}
        self._config_name = name
        self._by_host_name = {re.sub(r"[^A-Za-z0-9_-]", "_", tool): tool for tool in sorted(self._tools)}
        self._by_host_name |= {tool: tool for tool in self._tools}
        self._aliases: set[str] | None = None
        self._alias_notes: list[str] = []
        self._unlisted = 0
        self._split = functools.lru_cache(_MOST_NAMES)(self._split_host_name)

    def __iter__(self) -> Iterator[RecordedCall]:
        useful: set[Path] = set()
        others: dict[str, None] = {}
        self._unlisted = 0
        for call in self.reader.calls():
            if call.alias:
                alias, tool = self._split(call.alias, call.tool)
                call, is_ours = call._replace(alias=alias, tool=tool), alias in self._own_aliases()
            else:
                is_ours = not (call.server and self._names) or call.server in self._names
            if is_ours and call.tool in self._tools:
                useful.add(call.path)
                yield call
                continue
            self._unlisted += is_ours
            if len(others) < _MOST_NAMES:
                others[f"the tool {call.tool!r}" if is_ours else f"the server {call.alias or call.server!r}"] = None
        self._require_calls({file.resolve() for file in useful}, others)

    def notes(self) -> list[str]:
        """What the last iteration left out or had to guess."""
        unlisted = f"Left out: {count(self._unlisted, 'recorded call')} to a tool that the server does not list."
        return [*self.reader.notes(), *self._alias_notes, *([unlisted] if self._unlisted else [])]

    def _require_calls(self, useful: set[Path], others: Iterable[str]) -> None:
        files = self.reader.files
        useless = [str(path) for path, group in files.items() if useful.isdisjoint(map(Path.resolve, group))]
        if useless and not (self._shared and useful):
            server = repr(min(self._names)) if self._names else "this server"
            hint = "Record some calls with `seatrial record`, or name another file."
            if others and not useful:
                hint = f"The calls there are to {shorten(listing(others), 400)}. {hint}"
            verb = "holds" if len(useless) == 1 else "hold"
            raise FileError(f"{listing(useless)} {verb} no call to a tool of {server}", hint=hint)

    def _split_host_name(self, alias: str, tool: str) -> tuple[str, str]:
        """The alias and our tool in ALIAS__TOOL. A host respells both, and either may hold two underscores."""
        whole = f"{alias}__{tool}"
        for cut in re.finditer("(?=__)", whole):
            if cut.start() and (known := self._by_host_name.get(whole[cut.start() + 2 :])):
                return whole[: cut.start()], known
        return alias, tool

    def _own_aliases(self) -> set[str]:
        """The aliases that stand for this server: those that name it, or else those that mostly call its tools."""
        if self._aliases is None:
            called: dict[str, set[str]] = defaultdict(set)
            for call in TrafficReader(self.reader.files).calls():
                alias, tool = self._split(call.alias, call.tool)
                if call.alias and len(called) < _MOST_NAMES and len(called[alias]) < _MOST_NAMES:
                    called[alias].add(tool)
            names = [_words(name) for name in (*self._names, self._config_name) if _words(name)]
            fitting = {alias: _words(alias) for alias, tools in called.items() if tools & self._tools}
            named = {alias for alias, words in fitting.items() if any(name <= words for name in names)}
            likely = {alias for alias in fitting if 2 * len(called[alias] & self._tools) > len(called[alias])}
            akin = {alias for alias in likely if any(name & fitting[alias] for name in names)}
            self._aliases = named or akin or likely
            for aliases, note in (
                (self._aliases - named, "were taken for this server's, as they name its tools"),
                (likely - self._aliases, "were taken for another server's, although they name this one's tools"),
            ):
                if aliases:
                    self._alias_notes.append(
                        f"The calls to {listing(f'mcp__{one}' for one in sorted(aliases))} {note}."
                    )
        return self._aliases


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower())) - {"mcp", "server"}


def sample_calls(calls: Iterable[RecordedCall], most: int = 5) -> dict[str, list[RecordedCall]]:
    """For each tool, up to `most` calls with distinct arguments. The same files always give the same sample.

    Calls that succeeded come first, then those whose end is unknown, those that failed, and those with a masked value.
    Among equals, the first call with each set of parameters comes before the others.
    """
    groups: dict[str, dict[tuple[int, bool], dict[str, RecordedCall]]] = defaultdict(lambda: defaultdict(dict))
    for call in calls:
        key = json.dumps(call.arguments, sort_keys=True)
        rank = 3 if MASK in key else 0 if call.succeeded else 2 if call.outcome in ("error", "tool-error") else 1
        firsts = groups[call.tool][rank, False]
        is_alike = any(call.arguments.keys() == first.arguments.keys() for first in firsts.values())
        if len(group := groups[call.tool][rank, is_alike]) < most and key not in firsts:
            group.setdefault(key, call)
    samples = {}
    for tool, ranked in sorted(groups.items()):
        distinct: dict[str, RecordedCall] = {}
        for _, group in sorted(ranked.items()):
            distinct |= {key: call for key, call in group.items() if key not in distinct}
        samples[tool] = list(distinct.values())[:most]
    return samples
