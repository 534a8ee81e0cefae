"""The client that the official conformance suite runs. Usage: driver.py URL

It uses only the command and the public library, as a user would.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import seatrial

sys.path.insert(0, str(Path(__file__).parent.parent))

from http_servers.file_keyring import keyring_env

URL = sys.argv[1]
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
SERVER = seatrial.Server(url=URL, protocol=os.environ.get("MCP_CONFORMANCE_PROTOCOL_VERSION"), timeout=20)
# The suite compares this id with its own, and nothing fetches it.
METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"
# It follows the redirects, as the browser of a user who approves would.
BROWSER = "import sys, httpx2; httpx2.get(sys.argv[1], follow_redirects=True, trust_env=False)"


def log_in(folder):
    oauth = {key: CONTEXT[key] for key in ("client_id", "client_secret", "issuer") if key in CONTEXT}
    if SCENARIO == "auth/basic-cimd":
        oauth["client_id"] = METADATA_DOCUMENT
    settings = {"server": {"url": URL, "oauth": {**oauth, "grant": "authorization_code"}}}
    (folder / "seatrial.yaml").write_text(json.dumps(settings))
    subprocess.run([sys.executable, "-m", "seatrial", "auth", "login"], cwd=folder, check=True)


def use_tools():
    with seatrial.connect(SERVER) as client:
        tools = client.list_tools()
        if SCENARIO == "json-schema-ref-no-deref":  # its server lists a tool, and has no tools/call
            return
        for call in CONTEXT.get("toolCalls") or [{"name": tool["name"], "arguments": example(tool)} for tool in tools]:
            client.call_tool(call["name"], call["arguments"])
        if "prompts" in client.capabilities:
            for prompt in client.list_prompts():
                client.get_prompt(prompt["name"])
        if "resources" in client.capabilities:
            for resource in client.list_resources():
                client.read_resource(resource["uri"])


def example(tool):
    samples = {"string": "text", "number": 2, "integer": 2, "boolean": True}
    properties = tool["inputSchema"].get("properties", {})
    return {name: samples[one["type"]] for name, one in properties.items() if one.get("type") in samples}


def main():
    if not SCENARIO.startswith("auth/"):
        return use_tools()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(
            keyring_env(folder / "keyring.json"), BROWSER=shlex.join([sys.executable, "-c", BROWSER, "%s"])
        )
        log_in(folder)
        try:
            use_tools()
        except seatrial.SeatrialError as error:  # its hint says to sign in again
            print(error, file=sys.stderr)
            log_in(folder)
            use_tools()


main()
