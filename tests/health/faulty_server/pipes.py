"""Reading stdin and writing stdout."""

import os
import select
import sys
import time

import handlers
import life
import quick_json as json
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
            if on("logs-requests"):
                _write(f"Received: {text}\n".encode())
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
        if on("child-reads-stdin") and handlers.state.get("listed"):
            _lose_stdin_to_child(replies[0])
        for reply in replies:
            if on("logs-replies"):
                _write(b"Sending: " + _encoded(reply))
            is_held = on("errors-unflushed") and "error" in reply and reply["id"] != 1
            _write(_encoded(reply), is_held or (on("results-unflushed") and "content" in reply.get("result", {})))
        while on("endless-line") and handlers.state.get("listed"):
            _write(b"x" * 65_536)
        while on("flood") and handlers.state.get("listed"):
            _write(b'{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n' * 1000)


def _lose_stdin_to_child(reply):
    """The child wins every race, once it has started."""
    child = life.spawn("os.write(1, b'.')\nwhile os.read(0, 65536): pass", stdout=-1)  # -1 is subprocess.PIPE
    child.stdout.read(1)
    _write(_encoded(reply))
    sys.exit(child.wait())


def _more_is_coming(message):
    """As a server does whose small queue overflows."""
    is_list = isinstance(message, dict) and message.get("method") == "tools/list"
    is_busy = is_list and select.select([0], [], [], 0.05)[0]
    handlers.state["in a row"] = handlers.state.get("in a row", 0) + 1 if is_busy else 0
    return handlers.state["in a row"] > 5


def _lines():
    if on("locale-input"):
        yield from sys.stdin
        return
    pending, stalled = b"", []
    while not (on("exits-when-idle") and not select.select([0], [], [], 1)[0]) and (chunk := os.read(0, 65_536)):
        if on("decodes-each-read"):
            chunk = chunk.decode(errors="replace").encode()
        *lines, pending = (pending + chunk).split(b"\n")
        if on("pings-mid-request") and pending and len(pending) < 1000:
            _write(b'{"jsonrpc":"2.0","id":"own","method":"ping"}\n')
        if on("short-lines") and len(pending) > 65_536:
            handlers.crash("bufio.Scanner: token too long")
        if on("forgets-partial-line"):
            pending = b""
        if on("parses-each-read"):
            lines, pending = filter(None, [*lines, pending]), b""
        if on("stalls-on-joined"):  # until the next read
            lines, stalled = stalled + lines[:1], lines[1:]
        if on("lags-on-joined"):  # for good
            lines, stalled = (stalled + lines)[: bool(lines)], (stalled + lines)[bool(lines) :]
        if on("takes-frames") and pending.endswith(b"}}"):
            lines, pending = [pending], b""
        yield from lines[:1] if on("one-line-per-read") else lines
    yield from stalled


def _framed():
    length = 0
    for header in sys.stdin.buffer:
        if header.lower().startswith(b"content-length:"):
            length = int(header.split(b":")[1])
        elif not header.strip():
            yield sys.stdin.buffer.read(length)


def _encoded(reply):
    raw = on("accents", "line-separator", "locale-output")
    text = repr(reply) if on("repr") else json.dumps(reply, indent=2 if on("indented") else None, ensure_ascii=not raw)
    if on("utf-16"):
        return f"{text}\n".encode("utf-16-le")
    encoding = "cp1252" if on("cp1252-output") else sys.stdout.encoding if on("locale-output") else "utf-8"
    data = text.encode(encoding, "replace" if on("cp1252-output") else "strict")
    if on("framed-input", "framed-output"):
        return b"Content-Length: %d\r\n\r\n%s" % (len(data), data)
    if on("backslash-n", "nul-ended"):
        return data + (b"\\n" if on("backslash-n") else b"\0\n")
    return data + (b"" if on("no-newline") else b"\r\n" if on("crlf") else b"\n\n" if on("blank-lines") else b"\n")


def _write(data, is_held=False):
    stream = sys.stderr.buffer if on("replies-on-stderr") else sys.stdout.buffer
    try:
        stream.write(data)
        if not (is_held or on("unflushed")):
            stream.flush()
    except BrokenPipeError:
        time.sleep(300 if on("outlives-client") else 0)
        os._exit(0)
