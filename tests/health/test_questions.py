"""What a server may ask of its client."""

import pytest

import seatrial
from health import faulty
from seatrial._core.rules import judge
from seatrial._health.questions import Question

TEXT = {"type": "string"}
EVERYTHING = {"elicitation": {"form": {}, "url": {}}}


def ids(method, params, declared=EVERYTHING):
    return [found.id for found in judge(Question(method, params, declared, b"{}", ""))]


def form(name, field=TEXT, message="Fill this in."):
    return {"message": message, "requestedSchema": {"type": "object", "properties": {name: field}}}


@pytest.mark.parametrize(
    "params",
    [
        *map(form, ["password", "dbPassword", "api_key", "OPENAI_API_KEY", "apikey", "access_token", "client_secret"]),
        *map(form, ["card_number", "creditCardNumber", "cvv", "passphrase", "private_key", "password_confirm"]),
        form("value", TEXT | {"title": "API key"}),
        form("value", TEXT | {"format": "password"}),
        form("value", TEXT | {"description": "Your GitHub personal access token"}),
        form("token", TEXT | {"description": "Used as the bearer token."}),
        form("answer", message="To go on, please enter your password for the database."),
    ],
)
def test_a_form_that_asks_for_a_secret(params):
    [name] = params["requestedSchema"]["properties"]

    assert ids("elicitation/create", params) == [f"wire.secret-in-form:{name}"]


@pytest.mark.parametrize(
    "params",
    [
        *map(form, ["username", "email", "max_tokens", "page_token", "issue_key", "secret_name", "api_key_id"]),
        *map(form, ["password_length", "pin_code", "card_title", "secretary"]),
        form("token", TEXT | {"description": "The coin's symbol, such as ETH."}),
        form("reset_password", {"type": "boolean"}),
        form("password", TEXT | {"enum": ["keep", "reset"]}),
        form("name", message="Name the account. Never enter your password here."),
        form("name", message="Enter the name of the API key to revoke."),
        form("password") | {"mode": "url"},
        {"requestedSchema": {"properties": {"password": None}}},
    ],
)
def test_a_form_that_asks_for_none(params):
    assert ids("elicitation/create", params) == []


@pytest.mark.parametrize(
    ("method", "params", "declared", "is_allowed"),
    [
        ("elicitation/create", {}, {"elicitation": {}}, True),
        ("elicitation/create", {"mode": "url"}, {"elicitation": {}}, False),
        ("elicitation/create", {}, {"elicitation": {"url": {}}}, False),
        ("sampling/createMessage", {}, {"sampling": {}}, True),
        ("sampling/createMessage", {"tools": [{}]}, {"sampling": {}}, False),
        ("roots/list", {}, EVERYTHING, False),
    ],
)
def test_a_question_needs_the_very_part_of_a_capability_that_it_uses(method, params, declared, is_allowed):
    assert ids(method, params, declared) == ([] if is_allowed else [f"wire.undeclared-request:{method}"])


@pytest.mark.parametrize("era", ["", "dual"])
def test_vet_sees_a_form_that_only_a_capable_client_is_shown(era):
    report = seatrial.vet(faulty(f"{era} form=password"), probe=True)

    assert [found.id for found in report.findings if found.severity != "info"] == ["wire.secret-in-form:password"]
    assert [check.status for check in report.checks if check.id == "wire"] == ["warn"]
