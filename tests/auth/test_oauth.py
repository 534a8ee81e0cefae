"""Signing in, against a real authorization server."""

import functools
import hashlib
import json
import subprocess
import sys
import threading
from pathlib import Path

import httpx2
import keyring
import pytest

import http_servers
from http_servers.faulty import TOKEN, Faulty
from http_servers.file_keyring import FileKeyring, entries, keyring_env
from http_servers.plumbing import serving
from real_servers import installed, listening
from seatrial._auth.bearer import oauth_client
from seatrial._auth.settings import OAuthSettings, with_credentials
from seatrial._core.errors import SeatrialError, UnreachableError
from seatrial._protocol.connector import Connector
from seatrial._transport.server import Server, secrets_of

SECRET = "robot-s3cret-4711"
# It follows the redirects, as the browser of a user who approves would.
BROWSER = (
    f"{sys.executable} -c 'import sys, httpx2; httpx2.get(sys.argv[1], follow_redirects=True, trust_env=False)' %s"
)


@pytest.fixture(scope="module")
def url():
    script = Path(http_servers.__file__).with_name("oauth_server.py")
    with listening([str(installed("fastmcp") / "bin" / "python"), str(script)]) as url:
        yield url


@pytest.fixture
def ring(tmp_path):
    return tmp_path / "keyring.json"


@pytest.fixture
def seatrial(cli, ring):
    return functools.partial(cli, env={**keyring_env(ring), "BROWSER": BROWSER, "ROBOT_SECRET": SECRET})


def live_tokens(url, expire=None):
    address = url.replace("/mcp", "/tokens")
    return httpx2.request("DELETE" if expire else "GET", address, params={"kind": expire}, trust_env=False).json()


def connect(url, **settings):
    server = with_credentials(Server(url=url), OAuthSettings(**settings))
    with Connector(server) as connector:
        return connector.connect().server_info["name"], server


def test_a_browser_login_is_used_refreshed_and_revoked(url, seatrial, ring, tmp_path):
    refused = seatrial("vet", "--url", url)
    assert refused.code == 3
    assert f"seatrial auth login {url}" in refused.err

    live_tokens(url, expire="access")
    login = seatrial("auth", "login", url, "--scope", "read")
    assert (login.code, login.out) == (0, f"Signed in to {url}.\n"), login
    first = live_tokens(url)
    assert list(first["access"].values()) == [["read"]]
    assert f"{url}: signed in" in seatrial("auth", "status").out

    live_tokens(url, expire="access")
    vetted = seatrial("vet", "--url", url, "--strict", "--trace", "trace.jsonl", "--format", "json")
    assert vetted.code == 0, vetted
    second = live_tokens(url)
    assert [len(second["access"]), len(second["refresh"])] == [1, 1]
    assert all(token in ring.read_text() for token in second["refresh"].keys() - first["refresh"].keys())
    written = vetted.text + login.text + (tmp_path / "trace.jsonl").read_text()
    assert [token for live in (first, second) for kind in live.values() for token in kind if token in written] == []

    assert seatrial("auth", "logout", url).out == f"Signed out of {url}.\n"
    assert (entries(ring), live_tokens(url)["refresh"]) == ({}, {})


def test_the_login_after_a_refusal_adds_the_scope_that_was_missing(url, seatrial):
    call = ("golden", "save", "--tool", "drafts", "--url", url)
    live_tokens(url, expire="access")
    seatrial("auth", "login", url, "--scope", "read")

    refused = seatrial(*call)
    assert "HTTP 403 Forbidden: it needs a token with the scope write" in refused.err
    assert f"Run `seatrial auth login {url}`" in refused.err

    live_tokens(url, expire="access")
    assert seatrial("check", "--url", url).code == 0  # a refresh in between forgets nothing
    live_tokens(url, expire="access")
    seatrial("auth", "login", url)
    assert list(live_tokens(url)["access"].values()) == [["read", "write"]]
    assert seatrial(*call).code == 0


def test_client_credentials_that_lack_a_scope_are_not_widened(url):
    server = with_credentials(Server(url=url), OAuthSettings("robot", SECRET, "read"))

    with Connector(server) as connector, pytest.raises(SeatrialError, match="the scope write") as refusal:
        connector.connect().result_of("tools/call", {"name": "drafts"})

    assert refusal.value.hint.startswith("Add it to `scope` under `oauth`")


def test_a_login_that_has_run_out_says_how_to_renew_it(url, ring, monkeypatch):
    monkeypatch.setenv("TEST_KEYRING", str(ring))
    monkeypatch.setattr(keyring, "get_keyring", FileKeyring)
    approve = functools.partial(httpx2.get, follow_redirects=True, trust_env=False)
    oauth_client(url, OAuthSettings(), []).log_in(lambda start: threading.Thread(target=approve, args=[start]).start())
    assert connect(url)[0] == "guarded"
    live_tokens(url, expire="access")
    live_tokens(url, expire="refresh")

    with pytest.raises(UnreachableError, match="cannot sign in") as failure:
        connect(url)

    assert failure.value.hint == f"Sign in again with `seatrial auth login {url}`."


def test_client_credentials_come_from_the_config_and_leave_nothing_behind(url, seatrial, ring, tmp_path):
    settings = {"client_id": "robot", "client_secret": "${ROBOT_SECRET}", "scope": "read write"}
    (tmp_path / "seatrial.yaml").write_text(json.dumps({"server": {"url": url, "oauth": settings}}))
    live_tokens(url, expire="access")

    outcome = seatrial("baseline", "save", "--trace", "trace.jsonl")

    [(token, scopes)] = live_tokens(url)["access"].items()
    assert (outcome.code, scopes, entries(ring)) == (0, ["read", "write"], {})
    written = outcome.text + "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert token not in written
    assert SECRET not in written


def test_tokens_join_the_secrets_of_the_run(url):
    live_tokens(url, expire="access")

    name, server = connect(url, client_id="robot", client_secret=SECRET)

    [token] = live_tokens(url)["access"]
    assert (name, secrets_of(server).mask(f"{token} {SECRET}")) == ("guarded", "*** ***")


def test_a_wrong_client_secret_is_named_but_not_shown(url):
    with pytest.raises(SeatrialError, match=r"cannot sign in to .*invalid_client.*\*\*\* is wrong") as failure:
        connect(url, client_id="robot", client_secret="not-the-s3cret")

    assert failure.value.hint == "Check client_id, client_secret and scope under `oauth`."


def test_a_client_secret_goes_to_another_origin_only_when_it_is_named(url, monkeypatch):
    monkeypatch.setattr("seatrial._auth.flows.is_local", lambda url: False)

    def issuer(request):
        origin = request.server.origin
        request.respond(200, {"issuer": origin, "token_endpoint": f"{origin}/token"})

    with serving(issuer) as elsewhere:

        def guarded(request):
            metadata = {"resource": request.server.url, "authorization_servers": [elsewhere.origin]}
            request.respond(*((200, metadata) if request.command == "GET" else (401,)))

        with serving(guarded) as listener, pytest.raises(SeatrialError, match=f"add `issuer: {elsewhere.origin}`"):
            connect(listener.url, client_id="robot", client_secret=SECRET)

    assert [seen.verb for seen in elsewhere.log] == ["GET"]


def test_the_users_own_authorization_header_wins():
    server = Server(url="http://127.0.0.1/mcp", headers={"authorization": "Bearer mine"})

    assert with_credentials(server, OAuthSettings(client_id="robot", client_secret=SECRET)).auth is None


def test_a_run_that_needs_no_login_loads_neither_the_keyring_nor_the_sdk(tmp_path):
    script = (
        "import sys; from seatrial._cli.root import run; code = run(['snapshot', '-o', 'out.json', sys.argv[1]]);"
        "print(code, [name for name in ('keyring', 'mcp') if name in sys.modules])"
    )
    with serving(Faulty()) as listener:
        done = subprocess.run(
            [sys.executable, "-c", script, listener.url], cwd=tmp_path, capture_output=True, text=True
        )

    assert done.stdout.splitlines()[-1] == "0 []"


def test_a_server_without_oauth_has_no_login():
    with serving(Faulty()) as listener, pytest.raises(UnreachableError, match="publishes no OAuth metadata"):
        oauth_client(listener.url, OAuthSettings(), []).log_in(pytest.fail)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "seatrial._auth.flows", None)

    with serving(Faulty("json", "oauth")) as listener, pytest.raises(SeatrialError, match="its oauth extra"):
        connect(listener.url, client_id="robot", client_secret=SECRET)


def test_a_stored_login_is_used_without_the_sdk_while_its_token_lives(ring, monkeypatch):
    monkeypatch.setenv("TEST_KEYRING", str(ring))
    monkeypatch.setattr(keyring, "get_keyring", FileKeyring)
    monkeypatch.setitem(sys.modules, "seatrial._auth.flows", None)
    with serving(Faulty("json", "oauth")) as listener:
        # As this release writes it.
        record = {
            "format": "seatrial-login/1",
            "url": listener.url,
            "settings": {"scope": "read", "grant": "authorization_code"},
            "tokens": "{}",
            "access_token": TOKEN.removeprefix("Bearer "),
            "expires_at": None,
        }
        name = hashlib.sha256(listener.url.encode()).hexdigest()[:32]
        ring.write_text(json.dumps({f"seatrial/login-{name}": json.dumps(record)}))

        name, server = connect(listener.url + "/")

    assert (name, secrets_of(server).mask(TOKEN)) == ("faulty", "Bearer ***")
