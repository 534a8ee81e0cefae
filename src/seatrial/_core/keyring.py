"""The system keyring, the only place where seatrial keeps a secret."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from seatrial._core.errors import SeatrialError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "seatrial"
# Windows holds 1,280 characters in an entry, which is less than one login.
LONGEST_ENTRY = 1_200 if os.name == "nt" else 1_000_000

_IN_PIECES = "seatrial-pieces/1"


class KeyringError(SeatrialError):
    """There is no keyring, or it is locked or failing."""


def stored_secret(name: str) -> str | None:
    """A secret, or None when there is no such secret, or no keyring to ask."""
    try:
        return read_secret(name)
    except KeyringError:
        return None


def read_secret(name: str) -> str | None:
    with _keyring() as backend:
        value = backend.get_password(SERVICE, name)
        pieces = [backend.get_password(SERVICE, piece) or "" for piece in _pieces_named_by(value)]
        return "".join(pieces) or value


def store_secret(name: str, value: str) -> None:
    """Store a secret. A long one goes in pieces, under new names, so that a failure leaves the old one whole."""
    with _keyring() as backend:
        old_pieces = _pieces_named_by(backend.get_password(SERVICE, name))
        if len(value) > LONGEST_ENTRY:
            stem, starts = f"{name}-{os.urandom(4).hex()}", range(0, len(value), LONGEST_ENTRY)
            for number, start in enumerate(starts):
                backend.set_password(SERVICE, f"{stem}-{number}", value[start : start + LONGEST_ENTRY])
            value = f"{_IN_PIECES} {stem} {len(starts)}"
        backend.set_password(SERVICE, name, value)
        for piece in old_pieces:
            backend.delete_password(SERVICE, piece)


def remove_secret(name: str) -> bool:
    """Remove a secret, and say whether there was one."""
    with _keyring() as backend:
        value = backend.get_password(SERVICE, name)
        for entry in [] if value is None else [name, *_pieces_named_by(value)]:
            backend.delete_password(SERVICE, entry)
        return value is not None


def _pieces_named_by(value: str | None) -> list[str]:
    if value is None or not value.startswith(f"{_IN_PIECES} "):
        return []
    _, stem, count = value.split(" ")
    return [f"{stem}-{number}" for number in range(int(count))]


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
