"""Reading each MCP App as a host does before it shows one, and judging whether the host could show it."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from html.parser import HTMLParser
from typing import NamedTuple

from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.rules import Evidence, judge, rule
from seatrial._core.text import listing, shorten, visible
from seatrial._health.evidence import exchange_evidence, reply_evidence
from seatrial._health.trials.methods import send_request
from seatrial._health.trials.server_pool import Era
from seatrial._health.trials.steps import Step
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.session import needs_input
from seatrial._snapshot.apps import APP_TYPE, MOST_APPS, app_uris, link_of, page_in, policy_of

_CSP_LISTS = ("connectDomains", "resourceDomains", "frameDomains", "baseUriDomains")
_PERMISSIONS = ("camera", "microphone", "geolocation", "clipboardWrite")
_SOURCE = re.compile(
    r"(?:([a-z][a-z\d+.-]*)://)?(\*|(?:\*\.)?[\w.-]+|\[[\da-f:]+\])(?::(\d+|\*))?(/[^\s;,'\"]*)?", re.I
)
_SCHEME_SOURCE = re.compile(r"[a-z][a-z\d+.-]*:", re.I)
_LOADED_BY = {"iframe": "frameDomains"} | dict.fromkeys(
    ("script", "img", "audio", "video", "source"), "resourceDomains"
)


class App(NamedTuple):
    """An app that tools name, and the call that read it."""

    uri: str
    tools: list[str]
    call: Call
    page: JsonObject | None
    policy: JsonObject

    def evidence(self, message: str, quote: str, key: str = "") -> Evidence:
        return Evidence(visible(message), kind="resource", name=visible(self.uri), key=key, evidence=quote)


def app_steps(era: Era) -> Iterator[Step]:
    for uri in app_uris(era.items("tools"))[:MOST_APPS]:
        send = send_request("resources/read", {"uri": uri})
        yield Step("app", f"a read of {visible(shorten(uri))}", send, judge=partial(_judge, era, uri), group="app")


def _judge(era: Era, uri: str, calls: list[Call]) -> Iterator[Finding]:
    if not needs_input(call := calls[0]):
        tools = [str(tool.get("name")) for tool in era.items("tools") if link_of(tool) == uri]
        page = page_in(call.result, uri)
        yield from judge(App(uri, tools, call, page, policy_of(page, era.items("resources"), uri) if page else {}))


@rule(
    "catalog.app-missing",
    Severity.WARNING,
    on=App,
    why="A host reads the resource in a tool's _meta.ui.resourceUri to show its result, and otherwise shows an error.",
    fix="Serve the page at that URI through resources/read, and ship its built file. It need not be listed.",
)
def app_missing(app: App) -> Iterator[Evidence]:
    if app.call.outcome == "error":
        problem = what_happened(app.call)
    elif app.page is None or not (app.page.get("text") or app.page.get("blob")):
        problem = "it is empty"
    else:
        return
    message = f"the app of {listing(app.tools, most=3)} cannot be read: {problem}"
    yield app.evidence(message, exchange_evidence(app.call))._replace(causes=("wire.result-shape:resources/read",))


@rule(
    "catalog.app-type",
    Severity.WARNING,
    on=App,
    why=f"Hosts show an app only if its contents have the type {APP_TYPE}.",
    fix=f'Give the contents "mimeType": "{APP_TYPE}", in the result of resources/read as well as in the list.',
)
def app_type(app: App) -> Iterator[Evidence]:
    if app.page is not None and re.sub(r'[ "]', "", str(given := app.page.get("mimeType"))).lower() != APP_TYPE:
        has = f"the type {shorten(str(given), 60)}" if given else "no type"
        message = f"the app has {has}, not {APP_TYPE}"
        yield app.evidence(message, reply_evidence(app.call, "/result/contents/0/mimeType"))


@rule(
    "catalog.app-policy",
    Severity.WARNING,
    on=App,
    why="A host builds the app's Content Security Policy from _meta.ui.csp, and blocks all that it lacks.",
    fix='In the _meta.ui of the contents, list each origin as in "csp": {"resourceDomains": ["https://example.com"]}, '
    'and each permission as in "permissions": {"camera": {}}.',
)
def app_policy(app: App) -> Iterator[Evidence]:
    csp, permissions = app.policy.get("csp", {}), app.policy.get("permissions", {})
    if problem := next(_permission_problems(permissions), ""):
        yield app.evidence(problem, _quoted("permissions", permissions), "permissions")
    if problem := next(_csp_problems(csp), ""):
        yield app.evidence(problem, _quoted("csp", csp), "csp")
    elif blocked := [load for load in _loads_of(app.page or {}) if not _allows(csp.get(load.needs) or [], load.url)]:
        message = f"the app loads {shorten(blocked[0].url)}, which its csp.{blocked[0].needs} does not allow"
        yield app.evidence(message, f"{visible(shorten(blocked[0].tag))}\n{_quoted('csp', csp)}", "blocked")


def _quoted(key: str, value: Json) -> str:
    return visible(shorten(f'"{key}": {one_line(value)}', 300))


def _permission_problems(permissions: Json) -> Iterator[str]:
    if not isinstance(permissions, dict):
        yield "permissions is not an object"
        return
    for name, value in permissions.items():
        if name not in _PERMISSIONS:
            yield f"hosts know no permission {shorten(name, 40)}, only {listing(_PERMISSIONS)}"
        elif not isinstance(value, dict | None):
            yield f"the permission {name} is not an object"


def _csp_problems(csp: Json) -> Iterator[str]:
    if not isinstance(csp, dict):
        yield "csp is not an object"
        return
    spelled = {re.sub(r"[-_]", "", name).lower() for name in _CSP_LISTS if name in csp}
    for name, sources in csp.items():
        if name not in _CSP_LISTS:
            if re.sub(r"[-_]", "", name).lower() not in spelled:  # a second spelling, for another host, does no harm
                yield f"hosts ignore csp.{shorten(name, 40)}, and read only {listing(_CSP_LISTS)}"
        elif not isinstance(sources, list | None):
            yield f"csp.{name} is not a list"
        else:
            for source in sources or ():
                if not (isinstance(source, str) and (_SOURCE.fullmatch(source) or _SCHEME_SOURCE.fullmatch(source))):
                    yield f"csp.{name} holds {shorten(one_line(source), 60)}, which is no origin"


def _allows(sources: list[str], url: str) -> bool:
    """Whether a source names the URL's scheme or host. Ports and paths get the benefit of the doubt."""
    host = re.split(r"[/?#:]", url.partition("//")[2], maxsplit=1)[0].lower()
    return any(
        fnmatchcase(host, named[2].lower()) or named[2].startswith("[")
        if (named := _SOURCE.fullmatch(source))
        else source.lower().startswith("http")
        for source in sources
    )


class _Load(NamedTuple):
    url: str
    needs: str  # the list of the CSP that must allow it
    tag: str


class _LoadFinder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.loads: list[_Load] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        is_style = tag == "link" and values.get("rel") == "stylesheet"
        url = values.get("href" if is_style else "src") or ""
        if (is_style or tag in _LOADED_BY) and re.match(r"(?i)(https?:)?//", url):
            self.loads.append(_Load(url, _LOADED_BY.get(tag, "resourceDomains"), self.get_starttag_text() or ""))


def _loads_of(page: JsonObject) -> list[_Load]:
    """What the page's own tags load from other origins. What its scripts fetch cannot be seen."""
    finder, text = _LoadFinder(), page.get("text")
    try:
        finder.feed(text if isinstance(text, str) else base64.b64decode(str(page.get("blob"))).decode(errors="replace"))
    except (ValueError, AssertionError):  # the parser asserts on a malformed declaration
        return []
    return finder.loads
