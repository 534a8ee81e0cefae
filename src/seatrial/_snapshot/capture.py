"""A snapshot from a live session."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from seatrial._protocol.capabilities import names_in
from seatrial._protocol.connector import Connector
from seatrial._protocol.failures import CallError
from seatrial._protocol.session import LISTS, Listing, Session
from seatrial._snapshot.apps import MOST_APPS, app_uris, page_in, policy_of
from seatrial._snapshot.model import SECTIONS, FullSnapshot, keyed
from seatrial._transport.server import secrets_of

_POLL_SECONDS = 0.5


class Settling(NamedTuple):
    """How to wait for a server that answers before it has filled its lists."""

    seconds: float = 3.0
    expected: Mapping[str, int] = {}  # by list, how many items the server is known to have had
    always: bool = False  # wait even with no sign that items are missing, if the server says that its tools change


class Capture(NamedTuple):
    session: Session
    listings: Mapping[str, Listing]
    snapshot: FullSnapshot


def connect_like(connector: Connector, like: FullSnapshot | None) -> Session:
    """A session with the revision and the client capabilities of an earlier snapshot, so that the two compare."""
    if like is None:
        return connector.connect()
    return connector.connect(prefer=like.protocol, declare=like.client_capabilities or ())


def capture_server(
    connector: Connector, like: FullSnapshot | None = None, *, resources: bool = True, settling: Settling | None = None
) -> Capture:
    """Connect and capture the whole catalog, or raise CallError. A server may fail on a capability only in a list."""
    session = connect_like(connector, like)
    listings = list_everything(session, resources=resources, settling=settling)
    try:
        require_whole(session, listings)
    except CallError as error:
        is_suspect = session.connection.capabilities and error.call.outcome in ("error", "ended")
        if not (is_suspect and (plain := connector.connect_plainly(error.call, session.revision))):
            raise
        session, listings = plain, list_everything(plain, resources=resources, settling=settling)
        require_whole(session, listings)
    snapshot = _with_apps(snapshot_of(session, listings), session)
    if like is not None and like.client_capabilities is None:  # so that accepting a change leaves it unsaid
        snapshot = replace(snapshot, client_capabilities=None)
    return Capture(session, listings, snapshot)


def list_everything(
    session: Session, *, resources: bool = True, settling: Settling | None = None
) -> dict[str, Listing]:
    """Each list that the server's capabilities promise, listed again for as long as it may still be filling."""
    settling = settling or Settling()
    connection, listings = session.connection, _list_once(session, resources)
    deadline = time.perf_counter() + min(settling.seconds, connection.timeout)
    has_grown = False
    while _are_whole(session, listings) and (left := deadline - time.perf_counter()) > 0:
        if has_grown or _seems_unfilled(session, listings, settling):
            pause = min(left, _POLL_SECONDS)
        elif settling.always and connection.transport.name == "stdio" and _may_change(session, "tools"):
            pause = left
        else:
            break
        connection.wait_until(lambda: False, pause)
        if connection.transport.ended or not _are_whole(session, again := _list_once(session, resources)):
            break
        has_grown, listings = _size(again) > _size(listings), again
        if has_grown:  # a list that fills item by item gets more time, within the timeout
            latest = session.handshake.sent_at + settling.seconds + connection.timeout
            deadline = min(max(deadline, time.perf_counter() + _POLL_SECONDS), latest)
    return listings


def _are_whole(session: Session, listings: Mapping[str, Listing]) -> bool:
    return not any(is_lost(session, key, listing) for key, listing in listings.items())


def _size(listings: Mapping[str, Listing]) -> int:
    """The number of tools and prompts. Resources may be live data, which grows without end."""
    return sum(len(listings[key].items) for key in ("tools", "prompts") if key in listings)


def _seems_unfilled(session: Session, listings: Mapping[str, Listing], settling: Settling) -> bool:
    """Whether a server that offers tools lists none, or a list is short and may yet be filled."""
    lacks_tools = session.declares("tools") and not listings["tools"].items
    # Some SDKs declare tools for a server that has only resources or prompts, which must not slow every check.
    if lacks_tools and (settling.always or not any(listing.items for listing in listings.values())):
        return True
    return any(
        len(listing.items) < settling.expected.get(key, 0) and (not listing.items or _may_change(session, key))
        for key, listing in listings.items()
    )


def _may_change(session: Session, key: str) -> bool:
    capability = session.capabilities.get(LISTS[key][1])
    return isinstance(capability, dict) and capability.get("listChanged") is True


def _list_once(session: Session, resources: bool) -> dict[str, Listing]:
    """Each promised list, up to one that gets no answer, as the rest would not either."""
    listings: dict[str, Listing] = {}
    for key, (_, capability) in LISTS.items():
        if key == "resources" and not resources:
            continue
        # Many clients ask for tools whatever was declared, so a server that declares nothing is asked too.
        if session.declares(capability) or (key == "tools" and not session.capabilities):
            listings[key] = listing = session.list_all(key)
            if not listing.pages[-1].answered:
                break
    return listings


def is_lost(session: Session, key: str, listing: Listing) -> bool:
    """Whether a list failed. Many servers with resources have no method for templates, and so no templates."""
    optional = key == "resourceTemplates" or not session.declares(LISTS[key][1])
    return listing.failure is not None and not (optional and listing.unsupported)


def snapshot_of(session: Session, listings: Mapping[str, Listing]) -> FullSnapshot:
    """With secrets masked. A list that was lost is unknown in it, never empty."""
    lost = {key for key, listing in listings.items() if is_lost(session, key, listing)}
    lost |= {key for key, (_, capability) in LISTS.items() if session.declares(capability) and key not in listings}
    transport = session.connection.transport
    info, capabilities, instructions, lists = secrets_of(transport.server).mask_contract(
        transport.values.restore(
            [
                session.server_info,
                session.capabilities,
                session.instructions,
                {key: listing.items for key, listing in listings.items() if key not in lost},
            ]
        )
    )
    tools, prompts, resources, templates = (keyed(section, lists.get(section.key, ())) for section in SECTIONS)
    return FullSnapshot(
        server_name=str(info.get("name") or ""),
        server_version=str(info.get("version") or ""),
        protocol=session.revision,
        capabilities=capabilities,
        instructions=instructions,
        tools=tools,
        prompts=prompts,
        resources=resources,
        resource_templates=templates,
        server_details={key: value for key, value in info.items() if key not in ("name", "version")},
        unknown=frozenset(lost),
        client_capabilities=names_in(session.connection.capabilities),
        origin={"transport": transport.name, "capturedAt": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())},
    )


def _with_apps(snapshot: FullSnapshot, session: Session) -> FullSnapshot:
    """The snapshot with the policy of each app that its tools name. A host learns it only by reading the app."""
    apps = {}
    for uri in app_uris(snapshot.tools.values())[:MOST_APPS]:
        call = session.call("resources/read", {"uri": uri})
        call.aside = True  # an app that cannot be read is for `vet` to report
        if not call.answered:
            break
        if page := page_in(call.result, uri):
            apps[uri] = policy_of(page, snapshot.resources.values(), uri)
    return (
        replace(snapshot, apps=secrets_of(session.connection.transport.server).mask_contract(apps))
        if apps
        else snapshot
    )


def require_whole(session: Session, listings: Mapping[str, Listing]) -> None:
    for key, listing in listings.items():
        if listing.failure is not None and is_lost(session, key, listing):
            raise listing.failure


def capture_session(session: Session, *, resources: bool = True, settling: Settling | None = None) -> FullSnapshot:
    """The whole catalog, or CallError."""
    listings = list_everything(session, resources=resources, settling=settling)
    require_whole(session, listings)
    return snapshot_of(session, listings)
