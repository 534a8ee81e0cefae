import json
from urllib.parse import quote, quote_plus

import pytest

import real_servers
from seatrial import Server
from seatrial._transport.server import secrets_of
from support import tool, web_server

TOKEN = "Zq7/v9+Lm2x_Kp4"


def everything_written(results, folder):
    files = [path.read_text() for path in folder.rglob("*") if path.is_file()]
    return "\n".join([result.text for result in results] + files)


def runs_of(cli, server):
    reports = [word for name in ("markdown", "html", "sarif") for word in ("--report", f"{name}:report.{name}")]
    return [
        cli("init", "-c", "other.yaml", *server),
        cli("baseline", "save", *server),
        cli("check", "--trace", "check.trace", *reports, *server),
        cli("vet", "--trace", "vet.trace", "--json", "vet.json", *server),
        cli("snapshot", "-o", "saved.mcpc.json", *server),
    ]


def test_a_token_that_a_stdio_server_echoes_reaches_no_file_or_report(cli, scripted, tmp_path):
    leak = "print(os.environ['API_TOKEN'], sys.argv, flush=True); print(os.environ['API_TOKEN'], file=sys.stderr)"
    command = scripted(tools=[tool("search", "Uses @API_TOKEN@ and @ARGS@.")], before=leak)
    written = everything_written(
        runs_of(cli, ["--env", f"API_TOKEN={TOKEN}", "--", *command, "--key", "hunter22"]), tmp_path
    )

    assert "Uses *** and --key ***." in written
    assert [secret for secret in ("Lm2x_Kp4", "hunter22") if secret in written] == []


def test_a_token_in_a_header_or_url_reaches_no_file_or_report(cli, tmp_path):
    with real_servers.listening(real_servers.python_sdk("streamable-http")) as url:
        url = url.replace("//", "//me:pa55word@") + "?api_key=query-secret"
        results = runs_of(cli, ["--url", url, "-H", f"Authorization: Bearer {TOKEN}", "-H", "X-Tenant: t-8f3a9c1d"])
    with web_server(lambda request: (500, f"{request.path} {request.headers}".encode())) as echo:
        results.append(
            cli("check", "--url", f"{echo.url}/?token=query-secret", "-H", f"X-Api-Key: {TOKEN}", "--trace", "echo")
        )
    written = everything_written(results, tmp_path)

    assert [result.code for result in results] == [0, 0, 0, 0, 0, 4]
    assert "tools/list" in (tmp_path / "check.trace").read_text()
    assert [secret for secret in ("Lm2x_Kp4", "pa55word", "query-secret", "8f3a9c1d") if secret in written] == []


def test_the_trace_holds_the_raw_bytes_of_a_run_that_failed(cli, scripted, tmp_path):
    cli("check", "--trace", "trace.jsonl", "--", *scripted(before="os.write(1, b'caf\\xe9\\r\\n'); sys.exit('boom')"))
    head, *entries = map(json.loads, (tmp_path / "trace.jsonl").read_text().splitlines())

    assert head == {"format": "seatrial-trace/1"}
    assert {("stdout", b"caf\xe9\r\n"), ("stderr", b"boom\n")} <= {
        (entry["channel"], entry["data"].encode("utf-8", "surrogateescape")) for entry in entries
    }


@pytest.mark.parametrize(
    ("args", "env", "secret"),
    [
        (["--api-key=abc123"], {}, "abc123"),
        (["--accessToken", "abc123"], {}, "abc123"),
        (["postgres://app:p%40ss1@db/main"], {}, "p@ss1"),
        (["--header", "Authorization: Bearer abc123"], {}, "abc123"),
        (["-e", "SLACK_BOT_TOKEN=abc123"], {}, "abc123"),
        (["-c", "exec server --password abc123"], {}, "abc123"),
        (["canary-8f3a2b71"], {}, "canary-8f3a2b71"),
        (["https://host.invalid/mcp?k=plainvalue1"], {}, "plainvalue1"),
        (["ghp_abcdefghijklmnop"], {}, "ghp_abcdefghijklmnop"),
        (["https://host.invalid/s/9f8e7d6c5b4a39281706/mcp"], {}, "9f8e7d6c5b4a39281706"),
        ([], {"ANYTHING": "4f9c2ab7e01d4c5b"}, "4f9c2ab7e01d4c5b"),
        ([], {"HEADERS": '{"Authorization": "Bearer abc123"}'}, "abc123"),
        ([], {"DB": "Server=db;User=app;Password=abc123;"}, "abc123"),
    ],
)
def test_secrets_are_found_wherever_people_put_them(args, env, secret):
    assert secrets_of(Server(command="server", args=args, env=env)).mask(f"<{secret}>") == "<***>"


@pytest.mark.parametrize(
    "word",
    ["@modelcontextprotocol/server-memory@2026.8.31", "mcp-server-time==0.6.2", "server_v2_broken.py", "production"],
)
def test_ordinary_words_are_not_taken_for_secrets(word):
    assert secrets_of(Server(command="npx", args=[word], env={"MODE": word, "TOKEN_FILE": word})).mask(word) == word


@pytest.mark.parametrize("secret", ["wJalr/K7MD+bPx==", "pass word 99", 'Caf\xe9 "\U0001f511" a\\b', "line 1\nline 2"])
@pytest.mark.parametrize(
    "spell",
    [
        quote,
        quote_plus,
        lambda text: quote(quote(text, safe="")),
        lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
        lambda text: json.dumps(json.dumps(text)[1:-1], ensure_ascii=False)[1:-1],
    ],
)
def test_a_secret_is_masked_however_it_was_escaped(secret, spell):
    assert secrets_of(Server(command="server", env={"API_KEY": secret})).mask(f"<{spell(secret)}>") == "<***>"


def test_a_password_that_is_a_plain_word_does_not_rewrite_the_contract():
    secrets = secrets_of(Server(command="server", env={"PGPASSWORD": "postgres"}))

    assert secrets.mask_contract({"name": "postgres"}) == {"name": "postgres"}
    assert secrets.mask("login failed with postgres") == "login failed with ***"
