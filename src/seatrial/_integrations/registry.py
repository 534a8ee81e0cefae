"""Searching the MCP Registry."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from seatrial._config.integrations import RegistrySettings
from seatrial._config.registry_entries import ways_to_run
from seatrial._core.errors import SeatrialError
from seatrial._core.json_values import Json, JsonObject, parse_json
from seatrial._version import __version__

_LARGEST_PAGE = 100
_MOST_PAGES = 200


class Matches(NamedTuple):
    entries: list[JsonObject]  # as the registry gave them: `server` and `_meta`
    has_more: bool


def search_registry(query: str, settings: RegistrySettings) -> Matches:
    settings.validate()
    entries: list[JsonObject] = []
    for page, has_more in _pages(query, settings):
        entries += page
        if len(entries) >= settings.limit:
            return Matches(entries[: settings.limit], has_more or len(entries) > settings.limit)
    return Matches(entries, False)


def _pages(query: str, settings: RegistrySettings) -> Iterator[tuple[list[JsonObject], bool]]:
    parameters = {"version": "latest", "limit": str(min(settings.limit, _LARGEST_PAGE))}
    if query:
        parameters["search"] = query
    cursors: set[str] = set()
    for _ in range(_MOST_PAGES):
        entries, cursor = _page(parameters, settings)
        yield entries, bool(cursor)
        if not cursor:
            return
        if cursor in cursors:
            break
        cursors.add(cursor)
        parameters["cursor"] = cursor
    raise SeatrialError("the registry's pages never end", hint="Narrow the search, or lower --limit.")


def _page(parameters: dict[str, str], settings: RegistrySettings) -> tuple[list[JsonObject], str]:
    """Fetch one page: its entries, and the next page's cursor if there is one."""
    match _get(parameters, settings):
        case {"servers": list() | None as entries} as document if all(map(_is_entry, entries or ())):
            metadata = document.get("metadata")
            return entries or [], str(metadata.get("nextCursor") or "") if isinstance(metadata, dict) else ""
    raise SeatrialError(f"{_host(settings)} did not answer with a list of servers", hint="Check --registry-url.")


def _is_entry(item: Json) -> bool:
    return isinstance(item, dict) and isinstance(item.get("server"), dict)


def _get(parameters: dict[str, str], settings: RegistrySettings) -> Json:
    from urllib.parse import urlencode

    from seatrial._transport.web import WebError, fetch

    base = re.sub(r"(/v0(\.1)?(/servers)?)?/*$", "", settings.url)  # people paste the endpoint as often as the base
    url = f"{base}/v0.1/servers?{urlencode(parameters, errors='replace')}"
    headers = {"Accept": "application/json", "User-Agent": f"seatrial/{__version__}"}
    try:
        answer = fetch("GET", url, headers=headers, timeout=settings.timeout)
    except WebError as error:
        hint = "Check the network, or name another with --registry-url."
        raise SeatrialError(f"cannot reach the registry at {_host(settings)}: {error.message}", hint=hint) from None
    if answer.status != 200:
        hint = "Try again later." if answer.status == 429 or answer.status >= 500 else "Check --registry-url."
        raise SeatrialError(f"the registry at {_host(settings)} answered HTTP {answer.status}", hint=hint)
    try:
        return parse_json(answer.body.decode("utf-8-sig"))
    except ValueError:
        return None


def _host(settings: RegistrySettings) -> str:
    from urllib.parse import urlsplit

    return urlsplit(settings.url).netloc.rpartition("@")[2]


def vet_commands(server: JsonObject) -> list[str]:
    """A command for each way to run a server. What the user must fill in is written <like_this>."""
    ways = ways_to_run(server, lambda label, _: f"<{label}>")
    return [shlex.join(["seatrial", "vet", *_options(entry)]) for _, entry in ways if entry]


def _options(entry: JsonObject) -> list[str]:
    if "url" in entry:
        headers = (word for name, value in entry["headers"].items() for word in ("-H", f"{name}: {value}"))
        return ["--url", entry["url"], *(["--transport", "sse"] if entry["type"] == "sse" else []), *headers]
    env = (word for name, value in entry["env"].items() for word in ("--env", f"{name}={value}"))
    return [*env, "--", entry["command"], *entry["args"]]
