"""What the user is told when a run cannot go on. A server's fault that a run survives is a finding instead."""

import sys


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


def unexpected_error(error: Exception, *, debug_with: str = "SEATRIAL_DEBUG=1") -> SeatrialError:
    """What to say of an exception that nothing handled: a broken installation, or else our own bug."""
    cause = f"{type(error).__name__}: {error}"
    if package := unloadable_package(error):
        hint = "It is missing, damaged or not built for this system. Reinstall seatrial in a new environment."
        return SeatrialError(f"cannot load {package}, which seatrial needs: {cause}", hint=hint)
    hint = f"This is a bug in seatrial. Run with {debug_with} for a traceback, and please report it."
    return SeatrialError(f"internal error: {cause}", hint=hint)


def unloadable_package(error: Exception) -> str:
    """The other package whose import raised the error, if any did."""
    import traceback

    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    modules = [frame.f_globals.get("__name__", "") for frame in frames if frame.f_code.co_name == "<module>"]
    # To ask for a standard module that this system lacks is our mistake.
    if isinstance(error, ImportError) and error.name and error.name.partition(".")[0] not in sys.stdlib_module_names:
        modules.append(error.name)
    packages = (module.partition(".")[0] for module in modules)
    return next((package for package in packages if package != "seatrial"), "")
