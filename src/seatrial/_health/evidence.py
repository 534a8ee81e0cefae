"""Quoting the bytes that prove a finding."""

import re
from collections.abc import Sequence

from seatrial._core.text import quote_bytes
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import evidence_for


def quote_near(raw: bytes, at: int) -> str:
    """The part of `raw` around the offset `at`."""
    if at < 120:
        return quote_bytes(raw)
    # Starting inside a word could show the end of a secret, which masking would not recognise.
    lead = re.sub(rb"^[\w%+/=.~\x80-\xff-]+", b"", raw[at - 80 : at])
    return "..." + quote_bytes(lead + raw[at:], 140)


def reply_evidence(call: Call) -> str:
    """The reply's bytes, or what the server left behind instead."""
    return quote_bytes(call.replies[0].frame.raw.rstrip()) if call.answered else evidence_for(call)


def failure_evidence(call: Call) -> str:
    """The reply or output of a failed call; or the request, if the server left nothing."""
    return reply_evidence(call) or f"sent: {quote_bytes(call.raw)}"


def sent_evidence(sent: Sequence[bytes]) -> str:
    lines = [f"sent: {quote_bytes(data)}" for data in sent[:3]]
    return "\n".join(lines + ([f"and {len(sent) - 3} more"] if len(sent) > 3 else []))


def exchange_evidence(call: Call) -> str:
    return f"{sent_evidence([call.raw])}\nreceived: {reply_evidence(call)}"
