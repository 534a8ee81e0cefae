"""The record run: stand in for a server, and append what passes to a file."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from seatrial._behaviour.traffic.recorder import Recorder
from seatrial._behaviour.traffic.stdio_proxy import STDIN, STDOUT, proxy_stdio
from seatrial._config.targets import Target
from seatrial._core.errors import UsageError
from seatrial._runs.masking import masked
from seatrial._transport.preparation import prepare
from seatrial._transport.processes import Cleanup
from seatrial._transport.start_values import has_placeholder


@masked
def run_record(
    target: Target, path: Path, *, keep_results: bool, signals: Iterable[int], warn: Callable[[str], None]
) -> int:
    """Serve the host on stdin and stdout until the server ends. Returns its exit code, negative for a signal."""
    if str(path) == "-" or _is_the_connection(path):
        raise UsageError("the recording cannot go to stdout, which carries the connection", hint="Name a file.")
    server = target.server
    recorder = Recorder(path, server, keep_results=keep_results, warn=warn)
    try:
        if not server.url:
            with Cleanup() as cleanup:
                # Unasked, a proxy adds nothing to the server's environment.
                is_plain = not (server.setup or server.teardown or has_placeholder(server.args, server.env, server.cwd))
                return proxy_stdio(server if is_plain else prepare(server, cleanup), recorder, signals)
        from seatrial._behaviour.traffic.http_proxy import HttpProxy
        from seatrial._transport.service import Service

        with contextlib.closing(Service(server, target.transcript)) as service:
            HttpProxy(service.running()[0], recorder, warn).run()
        return 0
    finally:
        recorder.close()


def _is_the_connection(path: Path) -> bool:
    with contextlib.suppress(OSError):
        own = path.stat()
        return not path.is_char_device() and any(os.path.samestat(own, os.fstat(one)) for one in (STDIN, STDOUT))
    return False
