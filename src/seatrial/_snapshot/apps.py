"""MCP Apps: the page that a tool names as its user interface, and what that page may reach."""

from __future__ import annotations

from collections.abc import Iterable

from seatrial._core.json_values import Json, JsonObject
from seatrial._snapshot.model import only
from seatrial._snapshot.order import sorted_values

APP_TYPE = "text/html;profile=mcp-app"
MOST_APPS = 100  # that are read from one server
POLICY_FIELDS = ("csp", "permissions")


def ui_of(item: Json) -> JsonObject:
    """The `_meta.ui` of a tool, a resource or a resource's contents."""
    meta = item.get("_meta") if isinstance(item, dict) else None
    ui = meta.get("ui") if isinstance(meta, dict) else None
    return ui if isinstance(ui, dict) else {}


def link_of(tool: Json) -> Json:
    """What a tool gives as the URI of its app, in the present spelling or the earlier one. None if it gives none."""
    meta = tool.get("_meta") if isinstance(tool, dict) else None
    return ui_of(tool).get("resourceUri", meta.get("ui/resourceUri")) if isinstance(meta, dict) else None


def app_uris(tools: Iterable[Json]) -> list[str]:
    """The apps that these tools name. Only `ui://` is read, since a server may fetch any other URI."""
    return sorted({link for link in map(link_of, tools) if isinstance(link, str) and link.startswith("ui://")})


def page_in(result: Json, uri: str) -> JsonObject | None:
    """The contents of the app `uri` in the result of reading it."""
    contents = result.get("contents") if isinstance(result, dict) else None
    pages = [page for page in contents if isinstance(page, dict)] if isinstance(contents, list) else []
    return next((page for page in pages if page.get("uri") == uri), pages[0] if pages else None)


def policy_of(page: JsonObject, listed: Iterable[Json], uri: str) -> JsonObject:
    """An app's CSP and permissions: those that come with its contents, or else with its entry in the list."""
    entry = next((item for item in listed if isinstance(item, dict) and item.get("uri") == uri), None)
    return only(ui_of(page) or ui_of(entry), POLICY_FIELDS)


def ordered_policy(policy: JsonObject) -> JsonObject:
    """The policy with its origins sorted, since their order means nothing."""
    if not isinstance(csp := policy.get("csp"), dict):
        return policy
    return policy | {"csp": {name: sorted_values(one) if isinstance(one, list) else one for name, one in csp.items()}}
