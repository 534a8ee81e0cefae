"""Secrets in every kind of setting, a server that echoes them everywhere, and every file that seatrial then writes."""

import json
import random
import string
from urllib.parse import quote

import pytest

from seatrial import Server, capture
from seatrial._report.formats import FORMATS
from seatrial._transport.server import secrets_of
from support import tool, web_server

VARIABLES = {
    "API_KEY": "{}",
    "MYSQL_PWD": "{}",
    "API_KEYS": "Other-key,{}",
    "DATABASE_URL": "postgresql://app:{}@localhost/db",
    "JDBC": "sqlserver://localhost:1433;user=sa;password={};encrypt=true",
    "BUS": "Endpoint=sb://localhost/;SharedAccessKeyName=root;SharedAccessKey={}",
    "LIBPQ": "host=localhost password={} dbname=main",
    "SETTINGS": '{{"db": {{"url": "http://localhost", "apiKey": "{}"}}}}',
}
ARGUMENTS = ["--token={}", "redis://:{}@localhost/0", "Authorization: Bearer {}"]
REPORTS = [word for name in FORMATS for word in ("--report", f"{name}:report.{name}")]


def made_up(rng):
    """Two random words with odd characters between them, so that half a secret is noticed too."""
    words = ["".join(rng.choices(string.ascii_letters + string.digits, k=8)) for _ in range(2)]
    return "".join(rng.choices("&/+~#?@%!$*<-_.:", k=2)).join(words)


def leaked(secrets, results, folder):
    files = {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}
    texts = files | {f"run {number}": result.text for number, result in enumerate(results)}
    halves = [half for secret in secrets for half in (secret[:8], secret[-8:])]
    return {name: found for name, text in texts.items() if (found := [half for half in halves if half in text])}


def echoing(values, number):
    """A script in which the values are names, keys, defaults, descriptions, answers, errors and logs."""
    text = " ".join([*values, *(quote(value, safe="") for value in values), repr(values)])
    properties = {value: {"type": "str", "default": value, "enum": [value]} for value in values}
    schema = {"type": "object", "properties": {**properties, "account": {"type": "integer", "default": number}}}
    reads = {"description": "Reads.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    answer = {"content": [{"type": "text", "text": text}], "structuredContent": dict.fromkeys(values, number)}
    return {
        "instructions": text,
        "tools": [{**tool("search", text), "inputSchema": schema}, {"name": "read", **reads}, tool(f"get_{values[0]}")],
        "prompts": [{"name": "greet", "description": text}],
        "results": {"tools/call": answer},
        "fail": {"prompts/get": {"code": -32603, "message": text}},
        "before": f"print({text!r}, sys.argv, flush=True); print({text!r}, {number}, file=sys.stderr)",
    }


@pytest.mark.parametrize("seed", range(20))
def test_a_made_up_secret_is_found_in_every_kind_of_setting(seed):
    secret = made_up(random.Random(seed))
    servers = [Server(command="server", env={name: form.format(secret)}) for name, form in VARIABLES.items()]
    servers += [Server(command="server", args=[form.format(secret)]) for form in ARGUMENTS]

    assert [secrets_of(server).mask_contract(f"({secret})") for server in servers] == ["(***)"] * len(servers)


def test_secrets_that_a_stdio_server_echoes_everywhere_reach_no_file_or_format(cli, scripted, tmp_path):
    rng, number = random.Random(1), 1111222233334444
    secrets = [made_up(rng) for _ in (*VARIABLES, *ARGUMENTS)]
    env = [f"--env={name}={form.format(one)}" for (name, form), one in zip(VARIABLES.items(), secrets, strict=False)]
    args = [form.format(one) for form, one in zip(ARGUMENTS, secrets[len(VARIABLES) :], strict=True)]
    server = [*env, f"--env=ACCOUNT_SECRET={number}", "--", *scripted(**echoing(secrets, number)), *args]

    results = [
        cli("baseline", "save", "--probe", *server),
        cli("check", "--probe", "--trace", "check.trace", *REPORTS, *server),
        cli("vet", "--trace", "vet.trace", "--json", "vet.json", *server),
        cli("golden", "save", "--tool", "read", *server),
        cli("docs", *server),
        cli("init", "-c", "other.yaml", *server),
    ]
    scripted(before=f"sys.exit({'x' * 280 + ' ' + ' '.join(secrets)!r})")
    results.append(cli("check", *server))

    assert "get_***" in (tmp_path / "seatrial-baseline.json").read_text()
    assert "response.secret" in (tmp_path / "report.json").read_text()
    assert leaked([*secrets, str(number)], results, tmp_path) == {}


def test_secrets_that_an_http_server_echoes_reach_no_file_or_format(cli, tmp_path):
    rng = random.Random(2)
    login, query, bearer, key, cookie = secrets = [made_up(rng) for _ in range(5)]

    def echo(request):
        error = {"code": -32603, "message": f"{secrets} {request.path} {request.headers}"}
        return 200, {"jsonrpc": "2.0", "id": 1, "error": error}, {"Content-Type": "application/json", "X-Saw": key}

    with web_server(echo) as running:
        url = running.url.replace("//", f"//app:{quote(login, safe='')}@") + f"/mcp?api_key={quote(query, safe='')}"
        headers = (f"Authorization: Bearer {bearer}", f"X-Api-Key: {key}", f"Cookie: theme=dark; session={cookie}")
        server = ["--url", url, *(f"--header={header}" for header in headers)]
        results = [cli(name, "--trace", f"{name}.trace", *REPORTS, *server) for name in ("check", "vet")]

    assert "***" in results[0].text
    assert leaked(secrets, results, tmp_path) == {}


def test_ordinary_settings_that_a_server_echoes_everywhere_stay_as_they_are(cli, scripted, tmp_path):
    values, number = ["customer_id", "gpt-4o-2024-08-06", "pull_requests", "orders_db", "us-east-1"], 10_000_000
    command = scripted(**echoing(values, number))
    env = [
        "PARTITION_KEY=customer_id",
        "DB=postgres://localhost/orders_db",
        "AWS_REGION=us-east-1",
        "MAX_TOKENS=10000000",
    ]
    args = ["--model", "gpt-4o-2024-08-06", "--toolsets=pull_requests"]

    def outcome(*server):
        cli("snapshot", "-o", "snapshot.json", *server)
        findings = json.loads(cli("check", "--format", "json", *server).out)["findings"]
        tools = json.loads((tmp_path / "snapshot.json").read_text())["tools"]
        return tools, [(one["id"], one.get("name"), one.get("witness"), one["message"]) for one in findings]

    with_settings = outcome(*(f"--env={one}" for one in env), "--", *command, *args)

    assert with_settings == outcome("--", *command)
    assert "get_customer_id" in json.dumps(with_settings)


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
def test_a_server_gets_a_provider_key_only_when_it_is_passed_on(scripted, monkeypatch, name):
    monkeypatch.setenv(name, "Fake-word")
    command, *args = scripted(before=f"info['name'] = str({name!r} in os.environ)")

    seen = [capture(Server(command=command, args=args, env=env)).server_name for env in ({}, {name: "Fake-word"})]

    assert seen == ["False", "True"]
