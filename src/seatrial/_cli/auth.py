"""seatrial auth"""

from __future__ import annotations

import os
import sys
import threading

import click

from seatrial._auth.logins import login_urls
from seatrial._cli import console
from seatrial._cli.options import ServerCommand, ServerSource, server_options
from seatrial._cli.output import format_option
from seatrial._core import keyring
from seatrial._core.errors import UsageError
from seatrial._core.escapes import indented
from seatrial._core.json_values import JsonObject
from seatrial._core.text import listing
from seatrial._runs.auth import log_out, run_login, run_logout
from seatrial._transport.addresses import without_secrets
from seatrial._transport.server import Server, label_of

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
def login(source: ServerSource, no_browser: bool, **flags: str | None) -> None:
    """Sign in to a remote server with OAuth, in a browser. Later commands use the login by themselves.

    \b
      seatrial auth login https://example.com/mcp
      seatrial auth login                 # the server in seatrial.yaml
    """

    def show(url: str) -> None:
        console.log(f"To sign in, open {url}")
        if not no_browser:
            import webbrowser

            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    console.say(run_login(source.target(), show, **flags))


@auth.command(cls=ServerCommand)
@server_options
def logout(source: ServerSource) -> None:
    """Forget the login to a server, and revoke its tokens.

    \b
      seatrial auth logout --url https://example.com/mcp
    """
    console.say(run_logout(source.target()))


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
    lines += [log_out(url) for url in login_urls()]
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
