"""A snapshot from a live session."""

from __future__ import annotations

import time
from collections.abc import Mapping

from seatrial._protocol.session import LISTS, Listing, Session
from seatrial._snapshot.model import SECTIONS, FullSnapshot, keyed
from seatrial._transport.server import secrets_of


def list_everything(session: Session, *, resources: bool = True) -> dict[str, Listing]:
    """Each list that the server's capabilities promise. It stops at one that gets no answer, as the rest would not."""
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
        [
            session.server_info,
            session.capabilities,
            session.instructions,
            {key: listing.items for key, listing in listings.items() if key not in lost},
        ]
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
        origin={"transport": transport.name, "capturedAt": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())},
    )


def require_whole(session: Session, listings: Mapping[str, Listing]) -> None:
    for key, listing in listings.items():
        if listing.failure is not None and is_lost(session, key, listing):
            raise listing.failure


def capture_session(session: Session, *, resources: bool = True) -> FullSnapshot:
    """The whole contract, or CallError."""
    listings = list_everything(session, resources=resources)
    require_whole(session, listings)
    return snapshot_of(session, listings)
