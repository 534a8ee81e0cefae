"""Reading stdin and writing stdout."""

import json
import os
import select
import sys
import time

import handlers
from switches import on

_AT_START = {
    "banner": b"Notes server v1.0 ready\n",
    "ansi": b"\x1b[32mINFO\x1b[0m listening\n",
    "json-log": b'{"level":"info","msg":"started"}\n',
    "bom": b"\xef\xbb\xbf",
}


def serve():
    for fault, output in _AT_START.items():
        if on(fault):
            _write(output)
    for line in _framed() if on("framed-input") else _lines():
        try:
            text = line if isinstance(line, str) else line.decode("latin-1" if on("latin-1-input") else "utf-8")
            message = json.loads(text)
        except ValueError:
            if on("crash-on-garbage"):
                handlers.crash("JSONDecodeError")
            if on("hang-on-garbage"):
                time.sleep(300)
            replies = [handlers.error(None, -32700, "Parse error")]
        else:
            if on("crash-on-crlf") and text.endswith("\r"):
                handlers.crash("trailing data")
            if on("drops-when-busy") and _more_is_coming(message):
                continue
            replies = handlers.handle(message)
        for reply in replies:
            _write(_encoded(reply))
        while on("endless-line") and handlers.state.get("listed"):
            _write(b"x" * 65_536)
        while on("flood") and handlers.state.get("listed"):
            _write(b'{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n' * 1000)


def _more_is_coming(message):
    """As a server does whose small queue overflows."""
    is_list = isinstance(message, dict) and message.get("method") == "tools/list"
    is_busy = is_list and select.select([0], [], [], 0.05)[0]
    handlers.state["in a row"] = handlers.state.get("in a row", 0) + 1 if is_busy else 0
    return handlers.state["in a row"] > 5


def _lines():
    if on("locale-input"):
        sys.stdin.reconfigure(errors="replace")
        yield from sys.stdin
        return
    pending = b""
    while not (on("exits-when-idle") and not select.select([0], [], [], 1)[0]) and (chunk := os.read(0, 65_536)):
        if on("decodes-each-read"):
            chunk = chunk.decode(errors="replace").encode()
        *lines, pending = (pending + chunk).split(b"\n")
        if on("short-lines") and len(pending) > 65_536:
            handlers.crash("bufio.Scanner: token too long")
        if on("forgets-partial-line"):
            pending = b""
        yield from lines[:1] if on("one-line-per-read") else lines


def _framed():
    length = 0
    for header in sys.stdin.buffer:
        if header.lower().startswith(b"content-length:"):
            length = int(header.split(b":")[1])
        elif not header.strip():
            yield sys.stdin.buffer.read(length)


def _encoded(reply):
    raw = on("accents", "line-separator")
    text = repr(reply) if on("repr") else json.dumps(reply, indent=2 if on("indented") else None, ensure_ascii=not raw)
    if on("utf-16"):
        return f"{text}\n".encode("utf-16-le")
    data = text.encode("cp1252", "replace") if on("cp1252-output") else text.encode()
    if on("framed-input", "framed-output"):
        return b"Content-Length: %d\r\n\r\n%s" % (len(data), data)
    return data + (b"" if on("no-newline") else b"\r\n" if on("crlf") else b"\n\n" if on("blank-lines") else b"\n")


def _write(data):
    stream = sys.stderr.buffer if on("replies-on-stderr") else sys.stdout.buffer
    try:
        stream.write(data)
        if not on("unflushed"):
            stream.flush()
    except BrokenPipeError:
        time.sleep(300 if on("outlives-client") else 0)
        os._exit(0)
