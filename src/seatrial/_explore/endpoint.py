"""A provider over HTTP: waiting out rate limits and overload, and naming every other failure."""

from __future__ import annotations

import contextlib
import email.utils
import json
import math
import random
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from seatrial._calls.answers import parsed
from seatrial._core.json_values import Json
from seatrial._core.text import duration, listing, shorten, visible
from seatrial._explore.adapters import Question, Reply, adapter_for
from seatrial._explore.providers import Provider, ProviderError
from seatrial._transport.addresses import without_secrets
from seatrial._transport.web import WebError, fetch
from seatrial._version import __version__

_TRIES = 5
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 120.0
# These come as 429, but no wait cures them.
_OUT_OF_CREDIT = ("insufficient_quota", "billing_not_active", "billing_error", "enforced_spend_limit_reached")


class PromptTooLongError(ProviderError):
    """This question does not fit the model's context, though others may."""


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def complaint(self) -> str:
        body = parsed(self.text)
        error = body.get("error", body) if isinstance(body, dict) else body
        message = error.get("message") if isinstance(error, dict) else error
        return " ".join((message if isinstance(message, str) else self.text).split())


class Endpoint:
    """Sends questions to a provider.

    `waiting` is told why there is a pause. `mask` runs before a message is cut, so no half of a key is left.
    """

    def __init__(
        self, provider: Provider, *, timeout: float, mask: Callable[[str], str], waiting: Callable[[str], None]
    ) -> None:
        self.notes: list[str] = []
        self._provider, self._adapter = provider, adapter_for(provider)
        self._timeout, self._mask, self._waiting = timeout, mask, waiting
        self._label = f"{provider.name} at {without_secrets(provider.url)}"
        self._has_answered = False

    def complete(self, question: Question, most_tokens: int) -> Reply:
        while True:
            response = self._send_with_retries(json.dumps(self._adapter.body(question, most_tokens)).encode())
            body = parsed(response.text)
            if response.status == 200 and isinstance(body, dict) and (reply := self._adapter.reply(question, body)):
                return reply
            note = self._adapter.drop_unsupported(response.complaint) if response.status in (400, 422) else None
            if note is None:
                raise self._refusal(response)
            self.notes += [note] if note else []

    def _send_with_retries(self, content: bytes) -> _Response:
        """The first response that waiting would not change, or else the last."""
        tries = 0
        while True:
            tries += 1
            pause = _FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.75, 1)
            deadline = time.perf_counter() + self._timeout
            try:
                response = self._send("POST", self._adapter.url, content)
            except WebError as error:
                # A request that timed out may still be billed, and a provider that never answered is not there.
                if time.perf_counter() >= deadline:
                    message = f"{self._label} did not answer within {duration(self._timeout)}"
                    raise ProviderError(message, hint="Raise --model-timeout, or use a faster model.") from None
                if tries == _TRIES or not self._has_answered:
                    raise self._unreachable(error) from None
                cause = "dropped the connection"
            else:
                self._has_answered = True
                pause = _asked_pause(response.headers) or pause
                if tries == _TRIES or pause > _LONGEST_PAUSE or not _is_temporary(response):
                    return response
                cause = "is rate limiting" if response.status == 429 else f"answered HTTP {response.status}"
            self._waiting(f"{self._provider.name} {cause}; trying again in {duration(pause)}")
            time.sleep(pause)

    def _send(self, method: str, url: str, content: bytes | None = None) -> _Response:
        """Send one request. No redirect is followed, so the key goes only to the address that the user gave."""
        headers = {"user-agent": f"seatrial/{__version__}", "content-type": "application/json", **self._adapter.headers}
        answer = fetch(method, url, headers=headers, content=content, timeout=self._timeout)
        return _Response(answer.status, answer.headers, answer.body.decode("utf-8", "replace"))

    def _unreachable(self, error: WebError) -> ProviderError:
        first_step = "Start it with `ollama serve`" if self._provider.name == "ollama" else "Check the network"
        hint = f"{first_step}, or set {self._provider.url_variable} to the right address."
        return ProviderError(f"cannot reach {self._label}: {self._mask(error.message)}", hint=hint)

    def _refusal(self, response: _Response) -> ProviderError:
        status, complaint = response.status, visible(shorten(self._mask(response.complaint), 300))
        what = "answered with no completion" if status == 200 else f"answered HTTP {status}"
        message = f"{self._label} {what}" + (f": {complaint}" if complaint else "")
        too_long = ("context_length_exceeded", "prompt is too long", "context length", "context size", "context window")
        if status == 413 or (status == 400 and any(words in response.text for words in too_long)):
            return PromptTooLongError(message, hint="Use a model with a larger context.")
        return ProviderError(message, hint=self._next_step(response))

    def _next_step(self, response: _Response) -> str:
        provider, status = self._provider, response.status
        if status == 402 or _is_out_of_credit(response):
            return "Check the account's credit and spending limit."
        if status in (401, 403) and provider.key:
            return f"Check the key in {provider.key_variable}, which wins over the one from `seatrial auth add`."
        if status == 404 and provider.name == "ollama" and "model" in response.complaint:
            installed = listing(self._installed_models(), most=10, last="or")
            return f"Run `ollama pull {provider.model}`" + (f", or use --model {installed}." if installed else ".")
        if status == 429 or status >= 500:
            pause = _asked_pause(response.headers) or 0
            return f"It asks for a wait of {duration(pause)}." if pause > _LONGEST_PAUSE else "Try again later."
        return f"Check --model (it is {provider.model}) and {provider.url_variable}."

    def _installed_models(self) -> list[str]:
        with contextlib.suppress(WebError, TypeError, KeyError):
            body: Json = parsed(self._send("GET", f"{self._provider.url}/v1/models").text)
            return [visible(str(model["id"])) for model in body["data"]]
        return []


def _is_out_of_credit(response: _Response) -> bool:
    return response.status >= 400 and any(code in response.text for code in _OUT_OF_CREDIT)


def _is_temporary(response: _Response) -> bool:
    if response.status < 400 or _is_out_of_credit(response):
        return False
    if (told := response.headers.get("x-should-retry")) in ("true", "false"):
        return told == "true"
    return response.status in (408, 409, 429) or response.status >= 500


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks us to wait, which it may give in milliseconds, seconds or as a date."""
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for reading in readings:
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            if math.isfinite(seconds := reading()):
                return max(seconds, 0.001)
    return None
