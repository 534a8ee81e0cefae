"""What the user is told when a run cannot go on. A server's fault that a run survives is a finding instead."""


class SeatrialError(Exception):
    """A failure with a cause (`message`) and, where there is one, a next step (`hint`)."""

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class UsageError(SeatrialError):
    """The options or arguments do not make sense."""


class FileError(SeatrialError):
    """A file could not be read, understood or written."""


class ServerError(SeatrialError):
    """The server did not give what the run needs."""


class UnreachableError(ServerError):
    """The server could not be spawned or reached, or would not let us in."""


class TeardownWarning(UserWarning):
    """A `teardown` command failed. The run's own result still stands."""
