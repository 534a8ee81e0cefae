"""Provider keys in the keyring, through the real command."""

import functools

import keyring
import pytest

from http_servers.file_keyring import FileKeyring, entries, keyring_env
from seatrial._core import keyring as _keyring

KEY = "sk-test-0123456789abcdef"
NO_KEYRING = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring", "OPENAI_API_KEY": "", "ANTHROPIC_API_KEY": ""}


@pytest.fixture
def ring(tmp_path):
    return tmp_path / "keyring.json"


@pytest.fixture
def auth(cli, ring):
    return functools.partial(cli, "auth", env=keyring_env(ring))


def test_a_key_is_added_shown_and_removed(auth, ring):
    added = auth("add", "openai", stdin=f"\ufeff{KEY}\r\n")
    assert (added.code, entries(ring)) == (0, {"seatrial/openai": KEY})

    status = auth("status", env={**keyring_env(ring), "ANTHROPIC_API_KEY": "sk-ant-from-the-shell"})
    assert status.out == "openai: in the keyring\nanthropic: from ANTHROPIC_API_KEY\n"

    assert (auth("remove", "openai").out, entries(ring)) == ("Removed the openai key.\n", {})
    assert KEY not in added.text


def test_the_environment_wins_and_clear_empties_the_keyring(auth, ring):
    ring.write_text('{"seatrial/openai": "one", "seatrial/anthropic": "two", "other/openai": "theirs"}')

    assert auth("status", "--format", "json", env={**keyring_env(ring), "OPENAI_API_KEY": KEY}).json == {
        "keyring": True,
        "providers": {
            "openai": {"source": "environment", "stored": True},
            "anthropic": {"source": "keyring", "stored": True},
        },
        "logins": [],
    }
    assert (auth("clear").code, entries(ring)) == (0, {"other/openai": "theirs"})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["openai", KEY], "never taken as an argument"),
        (["openai", f"--key={KEY}"], "never taken as an argument"),
        ([KEY], "name the provider"),
        (["openai"], "no key was given"),
    ],
)
def test_bad_input_stores_nothing_and_repeats_no_key(auth, ring, words, cause):
    outcome = auth("add", *words)

    assert (outcome.code, entries(ring)) == (4, {})
    assert cause in outcome.err
    assert KEY not in outcome.text


def test_without_a_keyring_it_says_so_and_stores_nothing(cli, tmp_path):
    added = cli("auth", "add", "openai", stdin=KEY, env=NO_KEYRING)
    status = cli("auth", "status", env=NO_KEYRING)

    assert (added.code, status.code, list(tmp_path.iterdir())) == (4, 0, [])
    assert "this system has no keyring" in added.err
    assert "this system has no keyring" in status.out


def test_a_secret_longer_than_an_entry_is_kept_in_pieces(ring, monkeypatch):
    monkeypatch.setenv("TEST_KEYRING", str(ring))
    monkeypatch.setattr(keyring, "get_keyring", FileKeyring)
    monkeypatch.setattr(_keyring, "LONGEST_ENTRY", 50)

    _keyring.store_secret("login", "a" * 200)
    _keyring.store_secret("login", "b" * 120)
    assert (_keyring.stored_secret("login"), len(entries(ring))) == ("b" * 120, 4)
    assert max(map(len, entries(ring).values())) == 50

    assert (_keyring.remove_secret("login"), entries(ring)) == (True, {})
