"""The one place where secrets are masked in reports, errors and messages.

The code below `_runs` does not mask. Each function that a command or the library calls is decorated with `masked`.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from seatrial._core.errors import SeatrialError
from seatrial._core.report import Report
from seatrial._core.secrets import Secrets


class HasSecrets(Protocol):
    @property
    def secrets(self) -> Secrets: ...


Subject = TypeVar("Subject", bound=HasSecrets)
Result = TypeVar("Result")
Rest = ParamSpec("Rest")


def masked(run: Callable[Concatenate[Subject, Rest], Result]) -> Callable[Concatenate[Subject, Rest], Result]:
    """Mask the first argument's secrets in the report that a function returns, or in the error that it raises.

    The secrets are read afterwards, since a run may be issued tokens.
    """

    @functools.wraps(run)
    def wrapper(subject: Subject, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        with masking_errors(lambda: subject.secrets):
            result = run(subject, *args, **kwargs)
        return subject.secrets.mask_report(result) if isinstance(result, Report) else result

    return wrapper


@contextlib.contextmanager
def masking_errors(secrets: Callable[[], Secrets]) -> Iterator[None]:
    """Mask the error that a block raises. Its cause is dropped, since a traceback would print that unmasked."""
    try:
        yield
    except SeatrialError as error:
        raise mask_error(error, secrets()) from None


def mask_error(error: SeatrialError, secrets: Secrets) -> SeatrialError:
    """Mask an error in place, so that it keeps its class."""
    error.message, error.hint = secrets.mask(error.message), secrets.mask(error.hint)
    error.args = (error.message,)
    return error


def mask_text(text: str, subjects: Iterable[HasSecrets]) -> str:
    """Mask a line that is shown while the runs go on, or beside their results."""
    for subject in subjects:
        text = subject.secrets.mask(text)
    return text
