"""How much a finding matters. Settings need it before a server starts, when the report model can still wait."""

from __future__ import annotations

from enum import StrEnum

from seatrial._errors import UsageError


class Severity(StrEnum):
    """How much a finding matters. A member equals its name in lower case, and orders by how bad it is."""

    INFO = "info"
    WARNING = "warning"
    BREAKING = "breaking"

    @property
    def rank(self) -> int:
        """1, 2 or 3: also the exit code of `check`."""
        return _RANKS[self]

    def __lt__(self, other: str) -> bool:
        return self.rank < Severity(other).rank

    def __le__(self, other: str) -> bool:
        return self.rank <= Severity(other).rank

    def __gt__(self, other: str) -> bool:
        return self.rank > Severity(other).rank

    def __ge__(self, other: str) -> bool:
        return self.rank >= Severity(other).rank

    @classmethod
    def _missing_(cls, value: object) -> Severity | None:
        return cls.INFO if value == "safe" else None


_RANKS = {Severity.INFO: 1, Severity.WARNING: 2, Severity.BREAKING: 3}


def severity_named(name: str) -> Severity:
    try:
        return Severity(name)
    except ValueError:
        raise UsageError(f"{name!r} is not a severity", hint="Use info, warning or breaking.") from None
