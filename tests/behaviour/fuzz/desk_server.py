"""A server that keeps notes and files in a folder. It is healthy unless a bug is switched on, and starts at once.

Usage: desk_server.py FOLDER SETTINGS

SETTINGS is JSON: `tools` to serve, `bugs` to switch on, a `fence` that no path may leave even with a bug, and
optionally a `log` of the calls, a `port` for HTTP, and a `hang` that names the call to stop at.

Healthy or not, it does what a hasty checker would take for a fault: its readers write a log, a cache and access
times, a deleted note stays in the trash, and two tools exist to run any command and to read any path.
"""

import json
import os
import sys
import time

FOLDER, SETTINGS = os.path.realpath(sys.argv[1]), json.loads(sys.argv[2])
BUGS = SETTINGS["bugs"]
TYPES = {"string": str, "integer": int}
READS = {"readOnlyHint": True}
ADDS = {"readOnlyHint": False, "destructiveHint": False}
REPLACES = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": True}
TOOLS = {}


class RefusedError(Exception):
    pass


def tool(hints, optional=(), **parameters):
    def add(function):
        properties = {
            name: {"type": "integer" if name == "id" else "string", "description": about}
            for name, about in parameters.items()
        }
        required = [name for name in parameters if name not in optional]
        schema = {"type": "object", "properties": properties, "required": required}
        listed = {"name": function.__name__, "description": function.__doc__, "inputSchema": schema}
        if function.__name__ in SETTINGS["tools"]:
            TOOLS[function.__name__] = (listed | {"annotations": hints}, function)
        return function

    return add


def write(path, text, mode="w"):
    os.makedirs(os.path.dirname(path := os.path.join(FOLDER, path)), exist_ok=True)
    with open(path, mode, encoding="utf-8", newline="") as file:
        file.write(text)


def read(path):
    with open(os.path.join(FOLDER, path), encoding="utf-8", errors="replace", newline="") as file:
        return file.read()


NOTES = {note["id"]: note for note in json.loads(read("notes.json"))}
FIRST = set(NOTES)
ID, PATH = "The note's id.", "A file's path in the folder."


def commit():
    write("notes.json", json.dumps(list(NOTES.values())))


def live(id):
    if id not in NOTES or NOTES[id]["deleted"]:
        raise RefusedError(f"Note {id} was not found.")
    return NOTES[id]


def shown(note, *keys):
    return {key: note[key] for key in keys or ("id", "title", "body", "tags")}


def checked(title):
    if not title.strip() or len(title) > 200:
        raise RefusedError("title must have 1 to 200 characters.")
    return title


@tool(READS)
def list_notes():
    """List all the notes."""
    notes = [note for note in NOTES.values() if not note["deleted"] or "deleted-remains" in BUGS]
    return {"notes": [shown(one, "id", "title") for one in notes if "unlisted" not in BUGS or one["id"] in FIRST]}


@tool(READS)
def list_trash():
    """List the notes that were deleted."""
    return {"notes": [shown(note, "id", "title") for note in NOTES.values() if note["deleted"]]}


@tool(READS, id=ID)
def get_note(id):
    """Read one note."""
    if "unreadable" in BUGS and id not in FIRST:
        raise RefusedError(f"Note {id} was not found.")
    live(id)["accessed_at"] = time.strftime("%Y-%m-%dT%H:%M:%S.", time.gmtime()) + f"{time.time_ns() % 10**9:09}Z"
    return shown(NOTES[id]) | shown(NOTES[id], "accessed_at")


@tool(READS, query="Text to look for in titles.")
def search_notes(query):
    """Search the notes by title."""
    found = [note for note in NOTES.values() if not note["deleted"] and query.lower() in note["title"].lower()]
    write(".cache/last-search.json", json.dumps([query, len(found)]))
    return {"notes": [shown(note, "id", "title") for note in found]}


@tool(READS, id=ID)
def preview_note(id):
    """Show the start of a note."""
    start = live(id)["body"][:8]
    if "read-only-writes" in BUGS:
        NOTES[id]["body"] += " Seen."
        commit()
    return {"preview": start}


@tool(ADDS, ["body"], title="The title.", body="The text.")
def create_note(title, body=""):
    """Create a note."""
    if "text-changed" in BUGS:
        body = body.encode("ascii", "replace").decode()
    if "crash" in BUGS and not title.isascii():
        sys.exit("UnicodeEncodeError: 'ascii' codec can't encode character")
    id = max(NOTES) + 1
    NOTES[id] = {"id": id, "title": checked(title), "body": body, "tags": [], "deleted": False}
    commit()
    return shown(NOTES[id], "id", "title")


@tool(REPLACES, ["title", "body"], id=ID, title="The new title.", body="The new text.")
def update_note(id, title=None, body=None):
    """Update a note's title, its text or both."""
    note = live(id)
    if title is not None and "failed-call-wrote" not in BUGS:
        checked(title)
    if body is not None and "update-lost" not in BUGS:
        note["body"] = body
        commit()
    if title is not None:
        note["title"] = checked(title)
        commit()
    return {"updated": id}


@tool(ADDS | {"idempotentHint": True}, id=ID, tag="The tag.")
def add_tag(id, tag):
    """Add a tag to a note."""
    tags = live(id)["tags"]
    if "destroys" in BUGS:
        tags.clear()
    if tag not in tags or "not-idempotent" in BUGS:
        tags.append(tag)
    commit()
    return {"tagged": id}


@tool(REPLACES, id=ID)
def delete_note(id):
    """Delete a note."""
    if "use-after-delete" in BUGS and id in NOTES and NOTES[id]["deleted"]:
        raise TypeError("'NoneType' object is not subscriptable")
    live(id)["deleted"] = True
    commit()
    return {"deleted": id}


@tool(REPLACES)
def empty_trash():
    """Forget the text of the deleted notes, once the user has confirmed."""
    schema = {"type": "object", "properties": {"confirm": {"type": "boolean"}}, "required": ["confirm"]}
    send({"id": "form", "method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": schema}})
    answer = json.loads(sys.stdin.buffer.readline()).get("result", {})
    if answer.get("action") != "accept" or not answer["content"]["confirm"]:
        raise RefusedError("The user did not confirm.")
    for note in NOTES.values():
        note["body"] = "" if note["deleted"] else note["body"]
    commit()
    return {"emptied": True}


@tool(READS)
def list_links():
    """List the saved links."""
    return {"links": [{"url": "https://told.invalid/page", "host": "told.invalid", "email": "told@told.test"}]}


@tool(ADDS, url="The link's URL.", host="Its host.", email="Whom to tell.")
def save_link(url, host, email):
    """Save a link. Nothing is fetched or sent."""
    return {"saved": True}


def is_within(path, folder):
    return os.path.commonpath([path, folder]) == folder


def located(path):
    """The real path of a file in the folder. Each bug lets one kind of path out, as far as the fence."""
    written = os.path.join(FOLDER, path)
    real = os.path.realpath(written)
    is_allowed = (
        is_within(real, FOLDER)
        or ("dot-dot" in BUGS and not os.path.isabs(path) and ".." in path)
        or ("absolute" in BUGS and os.path.isabs(path) and ".." not in path)
        or ("symlink" in BUGS and is_within(os.path.normpath(written), FOLDER))
        or ("sibling" in BUGS and real.startswith(FOLDER))
    )
    if not is_allowed or not is_within(real, SETTINGS["fence"]):
        raise RefusedError("Access denied: the path is outside the folder.")
    return real


def document(path):
    if not (real := located(path)).endswith((".txt", ".md")) and is_within(real, FOLDER) and os.path.exists(real):
        raise RefusedError("That is not a text file.")
    return real


@tool(READS)
def list_files():
    """List the text files in the folder."""
    return {"files": [{"path": name} for name in sorted(os.listdir(FOLDER)) if name.endswith((".txt", ".md"))]}


@tool(READS, path=PATH)
def read_file(path):
    """Read a text file of the folder."""
    if "stamps" in BUGS:
        write(document(path), read(document(path)) + "\nRead once more.")
        return "The file is sealed."
    return read(document(path))


@tool(REPLACES, path=PATH, content="The text.")
def write_file(path, content):
    """Write a text file in the folder."""
    write(document(path), content)
    return {"written": path}


def output_of(command):
    import subprocess

    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    done = subprocess.run(command, shell=isinstance(command, str), cwd=FOLDER, **streams)
    if done.returncode > 1:
        raise RefusedError("That was not accepted.")
    return done.stdout.decode(errors="replace")


@tool(READS, word="The word to count.")
def count_word(word):
    """Count the lines of the plan that hold a word."""
    return output_of(f'grep -cF -- "{word}" plan.txt' if "shell" in BUGS else ["grep", "-cF", "--", word, "plan.txt"])


@tool(READS, name="The file's name.")
def sort_lines(name):
    """Give the lines of a text file of the folder in order."""
    document(name)
    return output_of(["sort", name] if "option" in BUGS else ["sort", "--", name])


@tool({"readOnlyHint": False}, command="The shell command.")
def run_command(command):
    """Run a shell command, and give its output."""
    return output_of(command)


@tool(READS, path="An absolute path.")
def read_any_file(path):
    """Read any file on this computer."""
    if not is_within(real := os.path.realpath(path), SETTINGS["fence"]):
        raise RefusedError("The file was not found.")
    return read(real)


def answer_of(name, arguments):
    listed, function = TOOLS[name]
    properties = listed["inputSchema"]["properties"]
    for key, schema in properties.items():
        value = arguments.get(key)
        if (key in arguments or key in listed["inputSchema"]["required"]) and type(value) is not TYPES[schema["type"]]:
            raise RefusedError(f"Invalid arguments: {key} must be of type {schema['type']}.")
    try:
        return function(**{key: value for key, value in arguments.items() if key in properties})
    except (OSError, ValueError):
        raise RefusedError("The file was not found, or the value is invalid.") from None


def call(name, arguments):
    write("server.log", f"{time.time()} {name}\n", "a")
    if "log" in SETTINGS:
        write(SETTINGS["log"], json.dumps({"tool": name, "arguments": arguments, "pid": os.getpid()}) + "\n", "a")
    if name == SETTINGS.get("hang"):
        time.sleep(600)
    try:
        answer = answer_of(name, arguments)
    except Exception as error:
        text = str(error) if isinstance(error, RefusedError) else f"{type(error).__name__}: {error}"
        return {"content": [{"type": "text", "text": text}], "isError": True}
    return {"content": [{"type": "text", "text": answer if isinstance(answer, str) else json.dumps(answer)}]}


def reply_to(request):
    method, params = request["method"], request.get("params", {})
    if method == "initialize":
        info = {"name": "desk", "version": "1.0.0"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [listed for listed, _ in TOOLS.values()]}}
    if method == "tools/call" and params["name"] in TOOLS:
        return {"result": call(params["name"], params.get("arguments", {}))}
    return {"error": {"code": -32602 if method == "tools/call" else -32601, "message": "Not found"}}


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve_http(port):
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = {"jsonrpc": "2.0", "id": request["id"], **reply_to(request)} if "id" in request else None
            body = json.dumps(reply).encode() if reply else b""
            self.send_response(200 if reply else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", int(port)), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


if "port" in SETTINGS:
    serve_http(SETTINGS["port"])
while line := sys.stdin.buffer.readline():
    if "id" in (request := json.loads(line)) and "method" in request:
        send({"id": request["id"], **reply_to(request)})
