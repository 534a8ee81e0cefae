"""How much a server may send before seatrial stops reading, since all of it is kept as evidence."""

from seatrial._core import limits
from seatrial._transport.frames import Frame
from seatrial._transport.lines import LimitError


class Budget:
    """What one connection, or several together, have sent. Past a limit it raises LimitError."""

    def __init__(self, scope: str = "one connection") -> None:
        self._scope = scope
        self._bytes = self._messages = self._values = 0

    def spend_bytes(self, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.OUTPUT_BYTES:
            raise self._passed(f"{limits.OUTPUT_BYTES // limits.MIB} MiB")

    def spend_frame(self, frame: Frame) -> None:
        self._messages += 1
        if self._messages > limits.MESSAGES:
            raise self._passed(f"{limits.MESSAGES:,} messages")
        if frame.message is not None:
            # Parsed, dense JSON takes twenty times its bytes, and an object more than any other value.
            self._values += frame.raw.count(b",") + frame.raw.count(b"[") + 2 * frame.raw.count(b"{")
        if self._values > 2 * limits.JSON_VALUES:
            raise self._passed(f"{2 * limits.JSON_VALUES:,} JSON values")

    def _passed(self, limit: str) -> LimitError:
        return LimitError(f"more than the limit of {limit} on {self._scope}")
