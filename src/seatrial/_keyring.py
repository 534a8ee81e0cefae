"""The system keyring, the only place where seatrial keeps a secret."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from seatrial._errors import SeatrialError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "seatrial"


class KeyringError(SeatrialError):
    """There is no keyring, or it is locked or failing."""


def stored_secret(name: str) -> str | None:
    """None when there is no such secret, or no keyring to ask."""
    try:
        return read_secret(name)
    except KeyringError:
        return None


def read_secret(name: str) -> str | None:
    with _keyring() as backend:
        return backend.get_password(SERVICE, name)


def store_secret(name: str, value: str) -> None:
    with _keyring() as backend:
        backend.set_password(SERVICE, name, value)


def remove_secret(name: str) -> bool:
    """Whether there was one."""
    with _keyring() as backend:
        if backend.get_password(SERVICE, name) is None:
            return False
        backend.delete_password(SERVICE, name)
        return True


def require_keyring() -> None:
    """Fail before the user is asked for a secret that could not be kept."""
    read_secret("openai")


@contextlib.contextmanager
def _keyring() -> Iterator[KeyringBackend]:
    import keyring
    from keyring.backends import fail, null

    try:
        backend = keyring.get_keyring()
        if not isinstance(backend, fail.Keyring | null.Keyring):
            yield backend
            return
    except Exception as error:  # each backend raises its own platform's errors
        raise KeyringError(
            f"the system keyring cannot be used: {str(error) or type(error).__name__}",
            hint="Unlock it and try again, or keep secrets in environment variables.",
        ) from None
    raise KeyringError(
        "this system has no keyring, so seatrial stores no secret",
        hint="Use environment variables instead, or install a keyring such as GNOME Keyring or KWallet.",
    )
