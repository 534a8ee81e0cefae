"""The providers, and finding one's address, model and key."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.keyring import stored_secret
from seatrial._core.secrets import secrets_in_setting
from seatrial._transport.addresses import is_local, origin_of

ProviderName = Literal["openai", "anthropic", "ollama"]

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
    "ollama": _Defaults("http://localhost:11434", "gemma4", needs_key=False),
}


@dataclass(frozen=True)
class Provider:
    name: ProviderName
    model: str
    url: str = field(repr=False)  # with no trailing slash
    key: str = field(default="", repr=False)

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"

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
    """A key in the environment never chooses the provider: only the user decides where a server's data goes."""
    if name is None:
        hint = "Add --provider ollama (a local model), openai (needs OPENAI_API_KEY) or anthropic (ANTHROPIC_API_KEY)."
        raise UsageError("explore needs a language model, and no provider is set", hint=hint)
    defaults = PROVIDERS[name]
    keyless = Provider(name, model or defaults.model, _base_url(name))
    return Provider(name, keyless.model, keyless.url, _key(keyless)) if defaults.needs_key else keyless


def _base_url(name: ProviderName) -> str:
    variable = f"{name.upper()}_BASE_URL"
    url = os.environ.get(variable, "").strip() or PROVIDERS[name].url
    if name == "ollama" and "://" not in url:
        url = f"http://{url}"  # as OLLAMA_HOST is written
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
