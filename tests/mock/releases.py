"""A recorded release as a snapshot, and what is wrong with its mock. benchmarks/mock_releases.py uses this too."""

from dataclasses import replace

import seatrial
from sdk_clients import Visit, run_clients

LISTS = ("tools", "prompts", "resources", "resource_templates")


def save_release(release, folder):
    opening = release["initialize"]
    info = dict(opening["serverInfo"])
    snapshot = seatrial.create_snapshot(
        server_name=info.pop("name"),
        server_version=info.pop("version"),
        protocol=opening["protocolVersion"],
        capabilities=opening["capabilities"],
        instructions=opening.get("instructions"),
        tools=release["tools"],
        prompts=release["prompts"],
        resources=release["resources"],
        resource_templates=release["resourceTemplates"],
    )
    seatrial.save_snapshot(replace(snapshot, server_details=info), folder / "snapshot.json")
    return folder / "snapshot.json"


def problems_of(saved, server):
    """`server` is the command or the URL of the mock of the snapshot `saved`."""
    snapshot, problems = seatrial.load_snapshot(saved), []
    visits = {"legacy": Visit(server), "modern": Visit(server, probe=True)}
    for era, outcomes in run_clients(visits).items():
        for client, outcome in outcomes.items():
            if outcome.tools != list(snapshot.tools):
                problems.append(f"{client} ({era}) does not list it: {str(outcome.error)[:200]}")
    where = {"url": server} if isinstance(server, str) else {"command": server[0], "args": server[1:]}
    for protocol in (snapshot.protocol, "2026-07-28"):
        changes = seatrial.diff_snapshots(snapshot, seatrial.capture(seatrial.Server(**where, protocol=protocol)))
        problems += [f"{found.id} in {protocol}" for found in changes.findings if found.rule != "server.protocol"]
    faults = seatrial.vet(seatrial.Server(**where), probe=True, call=["*"]).findings
    of_catalog = ("catalog", "client", "poisoning")
    return problems + [f"{found.id}: {found.message}" for found in faults if found.family not in of_catalog]
