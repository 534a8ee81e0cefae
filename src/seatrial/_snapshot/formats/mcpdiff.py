"""mcpdiff's `.mcpc.json`."""

import time

from seatrial._core.json_values import JsonObject
from seatrial._protocol.revisions import NEWEST_LEGACY
from seatrial._snapshot.content_hash import compute_content_hash, hashed_content
from seatrial._snapshot.formats.baseline import client_capabilities, client_entry, plain_view, unstable_marks
from seatrial._snapshot.formats.parts import major_version, objects, optional, required, reviewable, strings, too_new
from seatrial._snapshot.model import FullSnapshot, only
from seatrial._version import __version__

SUFFIX = ".mcpc.json"

_NOT_STORED = frozenset(
    {"instructions", "server", "tools.execution"}
    | {
        f"{section}.{field}"
        for section in ("tools", "prompts", "resources", "resourceTemplates")
        for field in ("title", "icons", "_meta", "other")
    }
    | {f"{section}.{field}" for section in ("resources", "resourceTemplates") for field in ("name", "annotations")}
)


def text_of(snapshot: FullSnapshot) -> str:
    unknown = snapshot.unknown - _NOT_STORED
    if snapshot.protocol is None:
        unknown |= {"protocol"}
    if snapshot.capabilities is None:
        unknown |= {"capabilities"}
    # mcpdiff passes over keys that it does not know. Without these, an unknown list would come back as an empty one.
    marks = {"unknown": sorted(unknown), "unstable": sorted(snapshot.unstable), **client_entry(snapshot)}
    ours = {key: value for key, value in marks.items() if value}
    document = {
        "snapshotVersion": "1.0.0",
        "capturedAt": snapshot.origin.get("capturedAt") or time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime()),
        "contentHash": compute_content_hash(snapshot),
        "server": {
            "name": snapshot.server_name,
            "version": snapshot.server_version,
            "protocolVersion": snapshot.protocol or NEWEST_LEGACY,
            "capabilities": snapshot.capabilities or {},
        },
        "capture": {"transport": snapshot.origin.get("transport", "stdio"), "tool": f"seatrial/{__version__}"},
        **hashed_content(snapshot),
        **({"seatrial": ours} if ours else {}),
    }
    return reviewable(document, sort_keys=False)


def read(document: JsonObject) -> FullSnapshot:
    version = required(document, "snapshotVersion", str)
    if major_version(version, "snapshotVersion") > 1:
        raise too_new(f"mcpdiff snapshot {version}")
    server = required(document, "server", dict)
    capture = optional(document, "capture", dict) or {}
    ours = optional(document, "seatrial", dict) or {}
    unknown = _NOT_STORED | set(strings(ours, "unknown", "seatrial"))
    if not str(capture.get("tool")).startswith("seatrial/"):
        unknown |= {"protocol"}  # mcpdiff records the revision that it offered, not the one agreed
    origin = {"transport": capture.get("transport"), "capturedAt": document.get("capturedAt")}
    resources = objects(document, "resources")
    return FullSnapshot(
        server_name=required(server, "name", str, "server"),
        server_version=optional(server, "version", str, "server") or "",
        protocol=optional(server, "protocolVersion", str, "server"),
        capabilities=None if "capabilities" in unknown else optional(server, "capabilities", dict, "server"),
        tools={
            name: {"name": name, **_described(tool, "inputSchema", "outputSchema", "annotations")}
            for name, tool in objects(document, "tools").items()
        },
        prompts={
            name: {"name": name, **_described(prompt, "arguments")}
            for name, prompt in objects(document, "prompts").items()
        },
        resources={
            uri: {"uri": uri, **_described(item, "mimeType")}
            for uri, item in resources.items()
            if not item.get("isTemplate")
        },
        resource_templates={
            uri: {"uriTemplate": uri, **_described(item, "mimeType")}
            for uri, item in resources.items()
            if item.get("isTemplate")
        },
        unknown=unknown - {"capabilities"},
        unstable=unstable_marks(ours),
        client_capabilities=client_capabilities(ours),
        plain=plain_view(ours),
        origin={key: value for key, value in origin.items() if isinstance(value, str)},
    )


def _described(item: JsonObject, *keys: str) -> JsonObject:
    """The item's description and these keys. mcpdiff writes a missing description as an empty one."""
    return only(item, ("description", *keys) if item.get("description") else keys)
