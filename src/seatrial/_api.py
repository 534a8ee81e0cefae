"""The library's entry points to the runs, in public types. None of them reads seatrial.yaml."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Self

from seatrial._auth.settings import with_credentials
from seatrial._calls.forms import Answers, Unanswered, responses_for
from seatrial._calls.permissions import Leave, Refusal, is_read_only
from seatrial._config.file import Config
from seatrial._config.flags import CallFlags, FuzzFlags, VetFlags, as_names
from seatrial._config.targets import Target
from seatrial._core.errors import ServerError, UsageError
from seatrial._core.findings import severity_named
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.report import Report, showing_from
from seatrial._core.secrets import Secrets
from seatrial._core.text import visible
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._runs.baseline import capture_target
from seatrial._runs.masking import masked, masking_errors
from seatrial._schema.header_marks import invalid_marks
from seatrial._snapshot import storage
from seatrial._snapshot.model import FullSnapshot, Snapshot
from seatrial._transport.server import ResolvedServer, ServerLike, as_server, secrets_of


def load_snapshot(path: str | os.PathLike[str]) -> Snapshot:
    """Read a seatrial baseline, a `.mcpc.json`, a Bellwether baseline or a `tools/list` reply, or `REF:PATH` in git."""
    return storage.load_snapshot(path)


def diff_snapshots(before: Snapshot, after: Snapshot, *, policy: str = "default", min_severity: str = "info") -> Report:
    """What changed for clients, worst first.

    `policy="strict"` makes an added tool or prompt breaking. `min_severity` hides lesser findings, which still count
    in the verdict.
    """
    from seatrial._drift import diff
    from seatrial._runs.diff import with_new_faults
    from seatrial._snapshot.released_masks import respelled_snapshot

    lowest = severity_named(min_severity)
    if isinstance(before, Snapshot) and isinstance(after, Snapshot):  # anything else is refused below
        before = respelled_snapshot(FullSnapshot.of(before), FullSnapshot.of(after), None)
    return showing_from(with_new_faults(diff.diff_snapshots(before, after, policy=policy)), lowest)


def capture(server: ServerLike, *, like: Snapshot | None = None) -> Snapshot:
    """The server's catalog. `server` is a Server, a URL, a command line or a list of words. No tool is called.

    With `like`, it is captured in that snapshot's revision and with its client capabilities, as `check` does.
    """
    if not isinstance(like, Snapshot | None):
        raise UsageError(f"like takes a snapshot, not a {type(like).__name__}", hint="Get one from load_snapshot.")
    return capture_target(_target(server), like=None if like is None else FullSnapshot.of(like))


def vet(
    server: ServerLike,
    *,
    strict: bool = False,
    no_calls: bool = False,
    probe: bool = False,
    call: Iterable[str] = (),
    clients: Iterable[str] = (),
) -> Report:
    """What `seatrial vet` finds. Raises SeatrialError if the server cannot be started or reached."""
    from seatrial._runs.vet import run_vet

    flags = VetFlags(strict=strict, no_calls=no_calls, clients=as_names(clients))
    if not no_calls:
        flags = flags._replace(probe=probe, calls=CallFlags(as_names(call)))
    return run_vet([_target(server)], flags).report


def fuzz(
    server: ServerLike,
    *,
    sandbox: bool = False,
    disposable: bool = False,
    seed: int = 0,
    max_calls: int | None = None,
    strict: bool = False,
    call: Iterable[str] = (),
) -> Report:
    """What `seatrial fuzz` finds. Raises SeatrialError if the server or the sandbox cannot be started."""
    from seatrial._runs.fuzz import fuzz_in_process

    for name, number in (("seed", seed), ("max_calls", 1 if max_calls is None else max_calls)):
        if type(number) is not int:
            raise UsageError(f"{name} must be a whole number, not {number!r}")
    flags = FuzzFlags(disposable, strict, seed, CallFlags(as_names(call), max_calls=max_calls))
    return fuzz_in_process(_target(server), flags, sandbox=sandbox).report


def _target(server: ServerLike) -> Target:
    """The server with no settings file, and with its stored login unless it signs in already."""
    given = ResolvedServer.of(as_server(server))
    return Target(Config(), lambda: given if given.auth else with_credentials(given))


def connect(server: ServerLike) -> Client:
    """Start or reach a server, and shake hands. Use the client in a `with` block, which ends the server."""
    return _connect(_target(server))


@masked
def _connect(target: Target) -> Client:
    connector = target.connector()
    try:
        return Client(connector, connector.connect())
    except BaseException:
        connector.close()
        raise


class Client:
    """A client of one server, made by `connect`.

    Results are plain dicts, as sent. A JSON-RPC error or a silence raises SeatrialError.
    """

    def __init__(self, connector: Connector, session: Session) -> None:
        self._connector = connector
        self._session = session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connector.close()

    @property
    def protocol(self) -> str:
        return self._session.revision

    @property
    def server_info(self) -> JsonObject:
        return self._session.server_info

    @property
    def capabilities(self) -> JsonObject:
        return self._session.capabilities

    @property
    def asked(self) -> list[JsonObject]:
        """The forms, samples and roots that the server has asked for: each has `method`, `params` and our `result`."""
        return list(self._session.connection.responder.asked)

    def list_tools(self) -> list[JsonObject]:
        """The tools, without those that a client must drop for an invalid `x-mcp-header`. Each of those is logged."""
        tools = []
        for tool in self._list("tools"):
            if fault := self._header_fault(tool):
                import logging

                logging.getLogger("seatrial").warning("%s", fault)
            else:
                tools.append(tool)
        return tools

    def list_prompts(self) -> list[JsonObject]:
        return self._list("prompts")

    def list_resources(self) -> list[JsonObject]:
        return self._list("resources")

    def list_resource_templates(self) -> list[JsonObject]:
        return self._list("resourceTemplates")

    def call_tool(
        self, name: str, arguments: Mapping[str, Json] | None = None, *, answers: Mapping[str, Json] | None = None
    ) -> JsonObject:
        """Call a tool, and return the whole result. A tool's own failure is a result too, with `isError`.

        `answers` is for what the server asks meanwhile. Its keys are `form` (values by field, or "accept", "decline" or
        "cancel"), `sampling` (the model's text) and `roots` (a list of folders). A task is followed to its end.
        """
        connection = self._session.connection
        if name not in connection.tools:
            self._session.list_all("tools")  # its entry says how to call it, and whether it may write
        if fault := self._header_fault(connection.tools.get(name)):
            raise ServerError(self._secrets().mask(fault), hint="Fix the mark; `seatrial vet` shows where it is.")
        return self.request("tools/call", {"name": name, "arguments": dict(arguments or {})}, answers=answers)

    def get_prompt(
        self, name: str, arguments: Mapping[str, str] | None = None, *, answers: Mapping[str, Json] | None = None
    ) -> JsonObject:
        return self.request("prompts/get", {"name": name, "arguments": dict(arguments or {})}, answers=answers)

    def read_resource(self, uri: str, *, answers: Mapping[str, Json] | None = None) -> JsonObject:
        return self.request("resources/read", {"uri": uri}, answers=answers)

    def request(
        self, method: str, params: Mapping[str, Json] | None = None, *, answers: Mapping[str, Json] | None = None
    ) -> JsonObject:
        responses = responses_for(Answers.of(answers or {}), self._unanswered(method, params or {}))
        with masking_errors(self._secrets):
            return self._session.result_of(method, None if params is None else dict(params), responses)

    def _unanswered(self, method: str, params: Mapping[str, Json]) -> Unanswered:
        """What becomes of a form without the caller's answer. It may be a tool's last question before it writes."""
        if method != "tools/call":
            return Unanswered.FILL if method in ("prompts/get", "resources/read") else Unanswered.DECLINE
        tool = self._session.connection.tools.get(str(params.get("name")))
        if tool is not None and is_read_only(tool):
            return Unanswered.FILL
        is_unmarked = tool is not None and Leave().refusal(tool) is Refusal.UNMARKED
        return Unanswered.DEFAULTS if is_unmarked else Unanswered.DECLINE

    def _header_fault(self, tool: Json) -> str:
        """Why a client must drop this tool. Empty if it need not."""
        if not isinstance(tool, dict) or not self._session.connection.mirrors_headers:
            return ""
        faults = (f"{text}, at {at}" for at, text in invalid_marks(tool.get("inputSchema")))
        return next((visible(f"clients drop the tool {tool.get('name')}: {fault}") for fault in faults), "")

    def _list(self, key: str) -> list[JsonObject]:
        with masking_errors(self._secrets):
            listing = self._session.list_all(key)
            if listing.failure is not None:
                raise listing.failure
        return listing.items

    def _secrets(self) -> Secrets:
        return secrets_of(self._connector.server)
