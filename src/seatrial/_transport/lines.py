"""A stream of bytes as lines, within the limit on one message."""

from seatrial._core import limits


class LimitError(Exception):
    """The server's output went past a limit; the text completes "the server sent ..."."""


def check_message_size(size: int) -> None:
    if size > limits.MESSAGE_BYTES:
        raise LimitError(f"a message longer than the limit of {limits.MESSAGE_BYTES // limits.MIB} MiB")


class Lines:
    """Splits a stream at LF, and holds the unfinished line within the size limit."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        """The lines that `chunk` completes, each with its LF."""
        *complete, rest = chunk.split(b"\n")
        lines = [line + b"\n" for line in complete]
        if lines and self.rest:
            lines[0] = self.take_rest() + lines[0]
        self.rest += rest
        check_message_size(len(self.rest))
        return lines

    def take_rest(self) -> bytes:
        rest, self.rest = bytes(self.rest), bytearray()
        return rest
