"""Our shapes against the specification's own schemas."""

import functools
import json
import re

import jsonschema_rs
import pytest

from protocol.shapes.samples import MODERN, messages, mutations, results
from seatrial._protocol.revisions import REVISIONS
from seatrial._protocol.shapes import item_problems, message_problems, result_problems
from support import shared

RESULTS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "ping": "EmptyResult",
    "logging/setLevel": "EmptyResult",
    "tools/list": "ListToolsResult",
    "prompts/list": "ListPromptsResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "tools/call": "CallToolResult",
    "prompts/get": "GetPromptResult",
    "completion/complete": "CompleteResult",
    "subscriptions/listen": "SubscriptionsListenResult",
}
METHODS = {name: method for method, name in RESULTS.items()} | {"InputRequiredResult": "tools/call"}
ITEMS = {"tools": "Tool", "prompts": "Prompt", "resources": "Resource", "resourceTemplates": "ResourceTemplate"}

# Where we refuse what the schema lets pass, because the specification's text or an official client does.
STRICTER = "/(data|blob|lastModified|resultType|supportedVersions(/0)?|execution.*|tasks.*)$"
# The SDKs read every legacy revision with their newest types, so we judge these before they exist.
NEWER_FIELDS = (
    r"/(icons|title|_meta|annotations|outputSchema|structuredContent|extensions|completions|\$schema|serverInfo)\b"
)


@functools.cache
def spec(revision, *names):
    schema = json.loads(shared("spec", f"{revision}.schema.json").read_text(encoding="utf-8"))
    home = "$defs" if "$defs" in schema else "definitions"
    wanted = {**schema, "allOf": [{"$ref": f"#/{home}/{name}"} for name in names]}
    return jsonschema_rs.validator_for(wanted, offline=True, validate_formats=False).is_valid


def disagreements(sample, is_valid, problems, stricter):
    assert (is_valid(sample), problems(sample)) == (True, [])
    return [
        (place, wrong, ours)
        for place, wrong, value in mutations(sample)
        if is_valid(value) == bool(ours := problems(value)) and not (ours and re.search(stricter, place))
    ]


@pytest.mark.parametrize("revision", REVISIONS)
def test_every_spoiled_result_is_judged_as_the_schema_judges_it(revision):
    stricter = f"{STRICTER}|/extensions" if revision >= "2025-11-25" else f"{STRICTER}|{NEWER_FIELDS}"
    found = {
        method: disagreements(
            sample,
            spec(revision, RESULTS[method]),
            functools.partial(result_problems, method, revision=revision),
            stricter,
        )
        for method, sample in results(revision).items()
    }

    assert found == {method: [] for method in found}


@pytest.mark.parametrize("revision", REVISIONS)
def test_every_spoiled_request_and_notification_is_judged_as_the_schema_judges_it(revision):
    found = {}
    for message in messages(revision):
        kind = "Request" if "id" in message else "Notification"
        is_valid = spec(revision, f"JSONRPC{kind}", f"Server{kind}")
        wrong = disagreements(message, is_valid, functools.partial(message_problems, revision=revision), STRICTER)
        # Without an id it is a notification, and an unknown method is the client's to refuse.
        found[message["method"]] = [case for case in wrong if case[0] not in ("/id", "/method") or case[2]]

    assert found == {method: [] for method in found}


def examples():
    lines = shared("spec", f"{MODERN}.examples.jsonl").read_text(encoding="utf-8").splitlines()
    return [(example["type"], example["value"]) for example in map(json.loads, lines)]


def test_the_example_results_and_their_mutations_are_judged_as_the_schema_judges_them():
    chosen = [(name, value) for name, value in examples() if name in METHODS and name != "EmptyResult"]
    found = [
        (name, case)
        for name, value in chosen
        for case in disagreements(
            value,
            spec(MODERN, name),
            functools.partial(result_problems, METHODS[name], revision=MODERN),
            f"{STRICTER}|^/(inputRequests|requestState)$",
        )
    ]

    assert len(chosen) > 15
    assert found == []


def test_the_example_messages_and_items_pass():
    whole = [value for _, value in examples() if "jsonrpc" in value]
    items = [(key, value) for name, value in examples() for key in ITEMS if ITEMS[key] == name]

    assert len(whole) > 20
    assert len(items) > 5
    assert [found for message in whole for found in message_problems(message, MODERN)] == []
    assert [found for key, item in items for found in item_problems(key, item, MODERN)] == []


def test_the_recorded_releases_are_judged_as_the_schema_judges_them():
    refused_by_us, refused_by_spec = [], []
    for path in sorted(shared("corpus", "releases").rglob("*.json")):
        release = json.loads(path.read_text(encoding="utf-8"))
        revision = (release["initialize"] or {}).get("protocolVersion")
        lists = {METHODS[f"List{name}sResult"]: {key: release[key] or []} for key, name in ITEMS.items()}
        cases = [(method, result, revision) for method, result in lists.items()] if revision else []
        cases += [("initialize", release["initialize"], revision), ("server/discover", release["discover"], MODERN)]
        for method, result, spoken in cases:
            if result is not None and result_problems(method, result, spoken):
                refused_by_us.append((path.name, method))
            if result is not None and not spec(spoken, RESULTS[method])(result):
                refused_by_spec.append((path.name, method))

    assert refused_by_us == refused_by_spec == [("2025.8.21-newest-dependencies.json", "tools/list")]
