"""The files in masked-by-0.1 were written by version 0.1, for its script.json and the settings below."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

from seatrial import Server, create_snapshot, load_snapshot
from seatrial._behaviour.golden.differences import mismatch
from seatrial._behaviour.golden.file import load_golden
from seatrial._drift.diff import diff_snapshots
from seatrial._snapshot.released_masks import released_spellings, respelled_json, respelled_snapshot
from seatrial._transport.server import secrets_of

FOLDER = Path(__file__).parent / "masked-by-0.1"
ENV = {
    "PARTITION_KEY": "customer_id",
    "GROUP_KEY": "pull_requests",
    "MYSQL_PWD": "Fake-word",
    "API_KEY": "Fake-key",
    "ACCOUNT_SECRET": "1111222233334444",
}
SERVER = Server(command="server", args=["--model", "gpt-4o-2024-08-06"], env=ENV)
STORED = load_snapshot(FOLDER / "seatrial-baseline.json")


def script_with(old="", new=""):
    text = json.dumps(json.loads((FOLDER / "script.json").read_text()))
    assert old in text
    text = text.replace(old, new)
    for name, value in ENV.items():
        text = text.replace(f"@{name}@", value)
    return secrets_of(SERVER).mask_contract(json.loads(text))


def drift(script, stored=STORED, server=SERVER):
    """As `check` compares. The public `diff_snapshots` knows no settings, so it would take a mask for any word."""
    listed = create_snapshot(tools=script["tools"])
    fresh = replace(stored, tools=listed.tools, instructions=script["instructions"], shapes={})
    return sorted(found.id for found in diff_snapshots(respelled_snapshot(stored, fresh, server), fresh).findings)


def test_an_unchanged_server_raises_no_drift():
    assert "list_***" in STORED.tools
    assert drift(script_with()) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"customer_id": {"type": "string"', '"customer_id": {"type": "integer"'),
        ('["customer_id", "model"]', '["model"]'),
        (', "claude"]', "]"),
        ('"properties": {', '"properties": {"page": {"type": "string"}, '),
        ("orders by customer_id", "orders by anything"),
        ("@API_KEY@", "Other-word"),
    ],
)
def test_a_real_change_at_or_beside_a_mask_is_found_as_in_a_new_baseline(old, new):
    unchanged = script_with()
    saved_today = replace(
        STORED, tools=create_snapshot(tools=unchanged["tools"]).tools, instructions=unchanged["instructions"]
    )
    changed = script_with(old, new)

    assert drift(changed) == drift(changed, saved_today) != []


def test_a_mask_does_not_stand_for_a_word_that_is_in_no_setting():
    assert drift(script_with("list_pull_requests", "list_issues")) == ["tool.renamed:list_***"]


def test_without_settings_a_mask_stands_for_any_one_word():
    stored = respelled_json(["list_***", "Uses ***."], ["list_issues", "Uses your files."], None)

    assert stored == ["list_issues", "Uses ***."]


def test_a_mark_of_an_unstable_value_follows_its_name():
    stored = replace(STORED, unstable=("/tools/list_***/description",))

    assert drift(script_with("Lists them.", "Lists 7."), stored) == []


@pytest.mark.parametrize("now", ["number", "string"])
def test_a_masked_field_of_an_answer_gets_its_name_back_and_keeps_its_type(now):
    fields = {"customer_id": {"type": now}, "model": {"type": "string"}}
    shape = {"type": "object", "properties": fields, "required": ["customer_id", "model"]}
    fresh = replace(STORED, shapes={"find_orders": {"structured": shape}})

    record = respelled_snapshot(STORED, fresh, SERVER).shapes["find_orders"]

    assert record["structured"] == {**shape, "properties": {**fields, "customer_id": {"type": "number"}}}


@pytest.mark.parametrize(
    ("mode", "old", "new", "expected"),
    [("exact", "", "", 0), ("exact", ": 7", ": 8", 1), ("structural", ": 7", ": 8", 0)],
)
def test_a_golden_differs_only_where_the_answer_has_changed(mode, old, new, expected):
    golden = load_golden(next((FOLDER / "seatrial-goldens").iterdir()))._replace(mode=mode)
    result = script_with(old, new)["results"]["tools/call"]

    found = mismatch(golden._replace(result=respelled_json(golden.result, golden.normalized(result), SERVER)), result)

    assert len(found.differences if found else []) == expected


def test_the_digest_of_a_timed_call_is_found_again():
    saved = json.loads((FOLDER / "seatrial-timings.json").read_text())["tools"]["find_orders"]["arguments"]
    spellings = released_spellings({"customer_id": "a", "model": "gpt-4o-2024-08-06"}, SERVER)

    assert saved in [hashlib.sha256(json.dumps(one, sort_keys=True).encode()).hexdigest()[:12] for one in spellings]
