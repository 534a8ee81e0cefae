"""The HTTP transports for a proxy, which may run for weeks: they hand each frame on, and keep nothing."""

from __future__ import annotations

import contextlib

from seatrial._transport.frames import Exchange, Frame
from seatrial._transport.http import HttpTransport, SseTransport
from seatrial._transport.lines import LimitError
from seatrial._transport.transcript import Channel


class RelayingHttp(HttpTransport):
    def record(self, channel: Channel, data: bytes) -> None:
        pass

    def _count(self, size: int) -> None:
        pass

    def _deliver(self, frame: Frame) -> None:
        if frame.exchange is not None:
            del frame.exchange.frames[:-1]
        self.on_frame(frame)

    def _attempt(self, exchange: Exchange, follow: bool) -> bool:
        try:
            # A call may have run, however the host has spaced its JSON.
            is_call = b'"tools/call"' in (exchange.request_body or b"")
            return self._perform(exchange, follow) if is_call else super()._attempt(exchange, follow)
        except LimitError as error:  # it ends this exchange, and no other
            raise OSError(f"the server sent {error}") from None

    def _finished(self, exchange: Exchange) -> None:
        super()._finished(exchange)
        self.exchanges.remove(exchange)
        for gone in [reference for reference in self._sockets if reference() is None]:
            with contextlib.suppress(ValueError):  # another thread was first
                self._sockets.remove(gone)


class RelayingSse(RelayingHttp, SseTransport):
    name = "sse"
