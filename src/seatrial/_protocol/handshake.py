"""The opening exchange of each era."""

from __future__ import annotations

from seatrial._core.json_values import Json
from seatrial._protocol.connection import Call, Connection
from seatrial._protocol.failures import CallError
from seatrial._protocol.revisions import LEGACY, MODERN, NEWEST_LEGACY, UNSUPPORTED_VERSION
from seatrial._protocol.session import Session


class HandshakeError(CallError):
    """The server was reached, but no session came of it."""


def send_discover(connection: Connection, revision: str) -> Call:
    connection.revision = revision
    return connection.send("server/discover")


def send_initialize(connection: Connection, revision: str = NEWEST_LEGACY) -> Call:
    connection.revision = None
    params = {
        "protocolVersion": revision,
        "capabilities": connection.capabilities,
        "clientInfo": connection.client_info,
    }
    return connection.send("initialize", params)


def versions_offered(call: Call) -> list[str]:
    """The revisions that a discover result, or a refusal of our revision, names."""
    error = call.error or {}
    versions: Json = None
    if isinstance(call.result, dict):
        versions = call.result.get("supportedVersions")
    elif error.get("code") == UNSUPPORTED_VERSION and isinstance(error.get("data"), dict):
        versions = error["data"].get("supported")
    return [version for version in versions if isinstance(version, str)] if isinstance(versions, list) else []


def modern_session(probe: Call) -> Session | None:
    """The session that a probe's answer opens, if it offers a revision that we speak."""
    shared = [revision for revision in MODERN if revision in versions_offered(probe)]
    if probe.outcome != "result" or not shared:
        return None
    probe.connection.revision = shared[-1]
    return Session(probe.connection, probe)


def legacy_session(call: Call) -> Session | None:
    """Finish the handshake that `initialize` began, if it gave a result."""
    if call.outcome != "result" or not isinstance(call.result, dict):
        return None
    connection, agreed = call.connection, call.result.get("protocolVersion")
    # With a missing or unknown revision we go on in the one offered, and the handshake rules report it.
    offered = call.message["params"]["protocolVersion"]
    connection.revision = agreed if agreed in LEGACY else offered if offered in LEGACY else NEWEST_LEGACY
    session = Session(connection, call)
    session.finish_handshake()
    return session
