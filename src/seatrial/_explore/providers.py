"""The providers, and finding one's address, model and key."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.keyring import stored_secret
from seatrial._core.secrets import secrets_in_setting
from seatrial._transport.addresses import is_local, origin_of

ProviderName = Literal["openai", "anthropic", "ollama"]

_OLLAMA_PORT = "11434"
_SHORTEST_KEY = 8  # anything shorter is a placeholder for a local server, and masking it would garble ordinary words


class ProviderError(SeatrialError):
    """The provider cannot be reached, or will not go on."""


class _Defaults(NamedTuple):
    url: str
    model: str
    needs_key: bool = True


PROVIDERS: dict[ProviderName, _Defaults] = {
    "openai": _Defaults("https://api.openai.com/v1", "gpt-5.4-mini"),
    "anthropic": _Defaults("https://api.anthropic.com", "claude-haiku-5-5"),
    "ollama": _Defaults(f"http://localhost:{_OLLAMA_PORT}", "gemma4", needs_key=False),
}


@dataclass(frozen=True)
class Provider:
    name: ProviderName
    model: str
    url: str = field(repr=False)  # with no trailing slash
    key: str = field(default="", repr=False)

    @property
    def url_variable(self) -> str:
        return _url_variable(self.name)

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def is_vendor(self) -> bool:
        """Whether it is the vendor's own service, rather than one that copies its API."""
        return origin_of(self.url) == origin_of(PROVIDERS[self.name].url) and self.name != "ollama"

    @property
    def secrets(self) -> list[str]:
        return [*([self.key] if len(self.key) >= _SHORTEST_KEY else []), *secrets_in_setting("", self.url)]


def find_provider(name: ProviderName | None, model: str | None) -> Provider:
    """The named provider, with its address and key. A key alone never chooses where a server's data goes."""
    if name is None:
        hint = "Add --provider ollama (a local model), openai (needs OPENAI_API_KEY) or anthropic (ANTHROPIC_API_KEY)."
        raise UsageError("explore needs a language model, and no provider is set", hint=hint)
    defaults = PROVIDERS[name]
    keyless = Provider(name, model or defaults.model, _base_url(name))
    return Provider(name, keyless.model, keyless.url, _key(keyless)) if defaults.needs_key else keyless


def _url_variable(name: ProviderName) -> str:
    """The variable that holds the provider's address. Ollama's own is the second choice."""
    variable = f"{name.upper()}_BASE_URL"
    is_host_used = name == "ollama" and not os.environ.get(variable, "").strip() and os.environ.get("OLLAMA_HOST")
    return "OLLAMA_HOST" if is_host_used else variable


def _ollama_url(address: str) -> str:
    """An address as Ollama reads it: the scheme, the host and the port may each be left out."""
    scheme, has_scheme, rest = address.strip("\"' ").rpartition("://")
    authority, slash, path = rest.partition("/")
    user, at, host_and_port = authority.rpartition("@")
    if host_and_port.count(":") > 1 and "[" not in host_and_port:
        host_and_port = f"[{host_and_port}]"
    host, port = re.split(r":(?=[^\]]*$)|$", host_and_port, maxsplit=1)
    port = port or ("" if has_scheme else _OLLAMA_PORT)
    # The same variable tells Ollama where to listen, so it often names every interface.
    host = {"": "localhost", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    return f"{scheme or 'http'}://{user}{at}{host}{':' * bool(port)}{port}{slash}{path}"


def _base_url(name: ProviderName) -> str:
    variable = _url_variable(name)
    url = os.environ.get(variable, "").strip() or PROVIDERS[name].url
    if name == "ollama":
        url = _ollama_url(url)
    origin = origin_of(url)
    if origin is None or origin[0] not in ("http", "https") or not origin[1] or not url.isprintable() or "?" in url:
        hint = f"Write it as in {PROVIDERS[name].url}, with no query."
        raise UsageError(f"{variable} is not a valid base URL", hint=hint)
    return url.rstrip("/") if name == "openai" else url.rstrip("/").removesuffix("/v1")


def _key(provider: Provider) -> str:
    variable = provider.key_variable
    key = os.environ.get(variable, "").strip() or (stored_secret(provider.name) or "").strip()
    if not key:
        hint = f"Set it, or store the key with `seatrial auth add {provider.name}`."
        if is_local(provider.url):
            hint += f" If the local server asks for no key, set {variable}=none."
        raise UsageError(f"{variable} is not set, and the keyring holds no key for {provider.name}", hint=hint)
    if not (key.isascii() and key.isprintable()):
        message = f"the key for {provider.name} holds a line break or a character outside ASCII"
        raise UsageError(message, hint=f"Check {variable}, or the stored key, for pasted quotes.")
    return key
