"""Lines of each kind of traffic file."""

import json


def recorded(tool, arguments, outcome="success", server="notes", **more):
    params = {"name": tool, "arguments": arguments, **more.pop("params", {})}
    head = {"format": "seatrial-traffic/1", "server": {"name": server}, "method": "tools/call"}
    return {**head, "params": params, "outcome": outcome, **more}


def request(id, tool, arguments):
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def reply(id, text="ok", **more):
    return {"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": text}], **more}}


def tool_use(id, name, input):
    block = {"type": "tool_use", "id": id, "name": name, "input": input}
    return {"type": "assistant", "sessionId": "s", "message": {"role": "assistant", "content": [block]}}


def tool_result(id, content, **more):
    block = {"type": "tool_result", "tool_use_id": id, "content": content, **more}
    return {"type": "user", "sessionId": "s", "message": {"role": "user", "content": [block]}}


def text_of(*lines):
    return "".join(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n" for line in lines)


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text_of(*lines), encoding="utf-8")
    return path
