"""One plain HTTP request, to a service that is no MCP server. Redirects are not followed."""

import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2

from seatrial._errors import SeatrialError
from seatrial._text import duration
from seatrial._wire.addresses import is_loopback
from seatrial._wire.frames import LimitError, check_message_size
from seatrial._wire.refusals import network_cause


class WebError(SeatrialError):
    """No answer came. The message is the cause alone, without the URL."""


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def fetch(method: str, url: str, *, headers: Mapping[str, str], content: bytes | None = None, timeout: float) -> Answer:
    deadline = time.monotonic() + timeout
    try:
        with (
            httpx2.Client(timeout=timeout, trust_env=not is_loopback(urlsplit(url).hostname or "")) as client,
            client.stream(method, url, headers={"Accept-Encoding": "identity", **headers}, content=content) as response,
        ):
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                check_message_size(len(body))
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("")
            return Answer(response.status_code, dict(response.headers.items()), bytes(body))
    except httpx2.TimeoutException:
        raise WebError(f"no answer within {duration(timeout)}") from None
    except LimitError as error:
        raise WebError(f"it sent {error}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
        raise WebError(network_cause(error)[0]) from None
