"""seatrial auth"""

from __future__ import annotations

import os
import sys
import threading

import click

from seatrial._auth.logins import load_login, login_urls, remove_login
from seatrial._auth.settings import OAuthSettings
from seatrial._cli import console
from seatrial._cli.options import ServerCommand, Source, server_options
from seatrial._cli.output import format_option
from seatrial._config.settings import overridden
from seatrial._core import keyring
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.json_values import JsonObject, indented
from seatrial._core.text import listing
from seatrial._transport.addresses import without_secrets
from seatrial._transport.server import ResolvedServer, Server, label_of

_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}

# The words are taken as they come, because click would quote a wrong one, and it may be a key.
_ANY_WORDS = {"ignore_unknown_options": True}
_provider_argument = click.argument("words", nargs=-1, metavar="openai|anthropic")


@click.group()
def auth() -> None:
    """Sign in to a server, or keep a model provider's key. Both are kept in the system keyring.

    \b
      seatrial auth login https://example.com/mcp
      seatrial auth add anthropic
      seatrial auth status
    """


@auth.command(cls=ServerCommand)
@click.option("--scope", metavar="'A B'", help="The scopes to ask for. [default: those that the server suggests]")
@click.option("--client-id", metavar="ID", help="A client that you registered. [default: seatrial registers itself]")
@click.option("--redirect-uri", metavar="URL", help="That client's redirect URI, on 127.0.0.1 or localhost.")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@server_options
def login(source: Source, no_browser: bool, **flags: str | None) -> None:
    """Sign in to a remote server with OAuth, in a browser. Later commands use the login by themselves.

    \b
      seatrial auth login https://example.com/mcp
      seatrial auth login                 # the server in seatrial.yaml
    """
    from seatrial._auth.bearer import oauth_client

    server = _remote_server(source)
    if server.auth is None:
        hint = "Remove it, since it would be sent instead of the login."
        raise UsageError("this server already has an Authorization header, or a password in its URL", hint=hint)
    settings = overridden(server.auth.settings or OAuthSettings(), **flags)
    settings.validate()
    if settings.needs_no_user:
        hint = "For a browser login with this client, add `grant: authorization_code` under `oauth`."
        raise UsageError("this server is reached with client credentials, which need no login", hint=hint)
    keyring.require_keyring()

    def show(url: str) -> None:
        console.log(f"To sign in, open {url}")
        if not no_browser:
            import webbrowser

            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    oauth_client(server.url, settings._replace(grant="authorization_code"), server.known_secrets).log_in(show)
    console.say(f"Signed in to {label_of(server)}.")


@auth.command(cls=ServerCommand)
@server_options
def logout(source: Source) -> None:
    """Forget the login to a server, and revoke its tokens.

    \b
      seatrial auth logout --url https://example.com/mcp
    """
    server = _remote_server(source)
    console.say(_log_out(server.url, server.auth and server.auth.settings))


@auth.command(context_settings=_ANY_WORDS)
@_provider_argument
def add(words: tuple[str, ...]) -> None:
    """Keep a provider's API key for `explore`. It is asked for, or read from stdin, and never taken as an argument.

    \b
      seatrial auth add openai
      pass show anthropic | seatrial auth add anthropic
    """
    provider = _provider(words, "add")
    keyring.require_keyring()
    keyring.store_secret(provider, _read_key(provider))
    console.say(f"Stored the {provider} key in the system keyring.")
    if os.environ.get(_VARIABLES[provider]):
        console.warn(f"{_VARIABLES[provider]} is set, and is used instead for as long as it is.")


@auth.command(context_settings=_ANY_WORDS)
@_provider_argument
def remove(words: tuple[str, ...]) -> None:
    """Remove a provider's key from the keyring.

    \b
      seatrial auth remove openai
    """
    provider = _provider(words, "remove")
    console.say(f"Removed the {provider} key." if keyring.remove_secret(provider) else f"No {provider} key is stored.")


@auth.command()
def clear() -> None:
    """Remove every key and every login that seatrial has stored.

    \b
      seatrial auth clear
    """
    lines = [f"Removed the {provider} key." for provider in _VARIABLES if keyring.remove_secret(provider)]
    lines += [_log_out(url, None) for url in login_urls()]
    console.say(*lines or ["Nothing is stored."])


@auth.command()
@format_option()
def status(format: str) -> None:
    """Show where each key comes from, and list the logins. It shows no secret.

    \b
      seatrial auth status --format json
    """
    try:
        stored = [provider for provider in _VARIABLES if keyring.read_secret(provider)]
        logins, trouble = [label_of(Server(url=without_secrets(url))) for url in login_urls()], ""
    except keyring.KeyringError as error:
        stored, logins, trouble = [], [], error.message
    providers = {provider: _key_status(provider, provider in stored) for provider in _VARIABLES}
    if format == "json":
        console.write(indented({"keyring": not trouble, "providers": providers, "logins": logins}), exact=True)
        return
    lines = [f"{provider}: {_describe(provider, key)}" for provider, key in providers.items()]
    console.say(*lines, *(f"{url}: signed in" for url in logins), *([f"Note: {trouble}."] if trouble else []))


def _key_status(provider: str, is_stored: bool) -> JsonObject:
    source = "environment" if os.environ.get(_VARIABLES[provider]) else "keyring" if is_stored else None
    return {"source": source, "stored": is_stored}


def _describe(provider: str, key: JsonObject) -> str:
    if key["source"] == "environment":
        return f"from {_VARIABLES[provider]}" + (", which wins over the stored key" if key["stored"] else "")
    return (
        "in the keyring"
        if key["stored"]
        else f"no key (set {_VARIABLES[provider]}, or run `seatrial auth add {provider}`)"
    )


def _provider(words: tuple[str, ...], command: str) -> str:
    names = listing(_VARIABLES, last="or")
    if words and words[0].lower() == "ollama":
        raise UsageError("ollama needs no key", hint=f"The providers with keys are {listing(_VARIABLES)}.")
    if not words or words[0].lower() not in _VARIABLES:
        raise UsageError(f"name the provider: {names}", hint=f"Write it as `seatrial auth {command} openai`.")
    if len(words) > 1:
        hint = f"Run `seatrial auth {command} {words[0]}` alone. A key is asked for, or read from stdin."
        raise UsageError("a key is never taken as an argument, where the shell's history would keep it", hint=hint)
    return words[0].lower()


def _read_key(provider: str) -> str:
    if sys.stdin is not None and sys.stdin.isatty():
        key: str = click.prompt(f"The {provider} API key", hide_input=True, err=True, default="", show_default=False)
    else:
        from seatrial._core.files import decode_text

        key = decode_text(sys.stdin.buffer.read(65_536), "stdin").strip().partition("\n")[0] if sys.stdin else ""
    key = key.strip()
    if not key:
        raise UsageError("no key was given, so nothing is stored", hint="Type it at the prompt, or pipe it in.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise UsageError("the key holds a space or a character outside ASCII", hint="Paste only the key itself.")
    return key


def _remote_server(source: Source) -> ResolvedServer:
    server = source.target().server
    if not server.url:
        raise UsageError("only a remote server has a login", hint="Give its URL, beginning with https://.")
    return server


def _log_out(url: str, settings: OAuthSettings | None) -> str:
    from seatrial._auth.bearer import client_of

    where, was_stored = label_of(Server(url=url)), url.rstrip("/") in login_urls()
    try:
        stored = load_login(url)
        revoked = stored is not None and client_of(stored, settings, []).log_out()
    except SeatrialError:  # the login must go even if the server or the SDK has gone
        revoked = False
    if not (remove_login(url) or was_stored):
        return f"There is no login to {where}."
    return f"Signed out of {where}." + ("" if revoked else " Its tokens were not revoked, and last until they expire.")
