"""The least that any checker can do: start a server, shake hands, list its tools and close."""

import json
import subprocess
import sys

server = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def send(method, **more):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **more}).encode() + b"\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"] if "id" in more else None


client = {"name": "floor", "version": "1"}
send("initialize", id=1, params={"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
send("notifications/initialized")
print(len(send("tools/list", id=2)["tools"]))
server.stdin.close()
server.wait()
