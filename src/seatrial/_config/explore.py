"""The `explore` section of seatrial.yaml."""

from collections.abc import Mapping
from typing import NamedTuple

from seatrial._core.errors import UsageError
from seatrial._explore.personas import EVERYONE, Persona
from seatrial._explore.providers import ProviderName

_LONGEST_TIMEOUT = 86_400


class ExploreSettings(NamedTuple):
    provider: ProviderName | None = None
    model: str | None = None
    model_timeout: float = 300
    personas: tuple[Persona, ...] = EVERYONE
    context: str = ""  # what the model should know, such as ids that exist
    max_calls: int = 100
    max_tokens: int = 300_000
    reply_tokens: int = 4_000  # a model that reasons spends most of them unseen
    call: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    rate: float | None = None
    allow_hosts: tuple[str, ...] = ()
    allow_paths: tuple[str, ...] = ()
    selection: bool = True
    requests_per_tool: int = 3
    requests: Mapping[str, tuple[str, ...]] = {}
    path: str = "AGENTS.md"

    def validate(self) -> None:
        for name in ("model_timeout", "max_calls", "max_tokens", "reply_tokens", "rate", "requests_per_tool"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UsageError(f"{name} must be above 0", hint="Leave it out for the default.")
        if self.model_timeout > _LONGEST_TIMEOUT:
            raise UsageError(f"model_timeout must be at most {_LONGEST_TIMEOUT:,} seconds", hint="The default is 300.")
        if not self.personas:
            raise UsageError("personas lists nobody", hint="Leave it out for the four built-in ones.")
        for host in self.allow_hosts:
            if not host or "/" in host or "@" in host or host.count(":") == 1:
                hint = "Leave out the scheme, port and path, as in example.com or '*.example.com'."
                raise UsageError(f"the allowed host {host!r} is not a host name", hint=hint)
        if "" in self.allow_paths:
            raise UsageError("an allowed path is empty", hint="Name a folder; . is the current one.")
