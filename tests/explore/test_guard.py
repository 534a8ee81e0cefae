"""The guard only reads text: none of these addresses is ever contacted, and all are reserved for examples."""

import json
import os

import pytest

from seatrial._explore.guard import Guard

SCHEMA = {
    "type": "object",
    "properties": {
        "target": {"type": "string", "description": "Hostname to look at."},
        "parentUid": {"type": "string", "description": "The folder UID."},
        "source": {"type": "string", "description": "The path to copy from."},
        "where": {"$ref": "#/$defs/link"},
        "several": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/link"}, {"type": "null"}]}},
        "event": {"enum": ["order.created", "https://example.test/"]},
        "domain": {"enum": ["eu", "example.test"]},
        "field": {"type": "string", "format": "json-pointer"},
    },
    "$defs": {"link": {"type": "string", "format": "uri"}},
}


def objection(arguments, schema=SCHEMA, **allowed):
    return Guard({"tool": {"name": "tool", "inputSchema": schema}}, {}, **allowed).objection("tool", arguments)


OUTSIDE = [
    "https://example.test/a",
    "see HTTP://EXAMPLE.TEST for more",
    "[a link](https://example.test)",
    "example.test",
    "ping example.test now",
    "Go to www.example.test.",
    "example.test/page",
    "//example.test",
    "//intranet/page",
    r"\\intranet\share",
    "http://intranet",
    "http:intranet",
    "http:/intranet",
    r"http:\\intranet",
    "ftp://intranet",
    "jdbc:postgresql://intranet/db",
    "intranet:8080",
    "open intranet:8080/admin",
    "host=intranet user=me",
    "me@intranet",
    "git@example.test:a/b",
    "http://localhost@example.test/",
    "http://localhost:80@intranet/",
    "http://localhost#@intranet/",
    "http://localhost?@intranet/",
    r"http://localhost\@intranet/",
    r"http://intranet\@localhost/",
    "http://intranet#@localhost/",
    "http://localhost x @intranet/",
    "get http://localhost @intranet/",
    "http://intranet%2f@localhost/",
    "http://localhost.example.test/",
    "http://127.0.0.1.example.test/",
    "http://localhost\t.example.test/",
    "http://localhost,intranet/",
    "http://localhost/?next=https://intranet/",
    "http://localhost?next=https://intranet/",
    "http://localhost?next=example.test",
    "http://localhost#example.test",
    "http://localhost/proxy/example.test",
    "http://localhost/?next=https%3A%2F%2Fintranet",
    "https%253A%252F%252Fintranet",
    "https&#58;//intranet",
    r"https:\/\/intranet",
    r"https\u003a//intranet",
    "ht\ntp://intranet",
    "example\u3002test",
    "example\uff0etest",
    "example.\u200btest",
    "example.xn--zckzah",
    "192.0.2.1",
    "at 192.0.2.1:80.",
    "0300.0.02.01",
    "0xc0.0x0.0x2.0x1",
    "0xc0000201",
    "3221225985:80",
    "3221225985/page",
    "192.0.513/page",
    "http://3221225985",
    "http://0177.0.0.1",
    "http://0.0.0.0",
    "2001:db8::1",
    "http://[2001:db8::1]/",
    "[::ffff:192.0.2.1]",
    "someone@example.test",
    "Someone <someone@example.test>",
    "a@example.invalid, b@example.test",
    "a@example.invalid.example.test",
    "someone%example.test@example.invalid",
    '"some one"@example.test',
    "someone@[192.0.2.1]",
    "someone@localhost",
    "mailto:someone@example.test",
    "/outside/notes",
    "read /outside/notes please",
    "--file=/outside/notes",
    "cat</outside/notes",
    "/",
    "~",
    "~/notes",
    "$HOME/notes",
    "%USERPROFILE%\\notes",
    "../notes",
    "a/../../notes",
    "..%2fnotes",
    "..\\notes",
    "C:\\notes",
    "c:/notes",
    ".env",
    "file:///outside/notes",
    "file://intranet/notes",
    "unix:/outside/socket",
]
HARMLESS = [
    "",
    "Buy rope, e.g. 3.5 m of it. And/or a chain...",
    "http://localhost:9/a/b?c=d#e",
    "https://127.0.0.1/",
    "http://[::1]:9/",
    "postgres://me:word@localhost:9/db",
    "see (http://localhost:9), then stop",
    "http://localhost:9/?mail=a@example.invalid",
    "localhost",
    "localhost:9",
    "127.0.0.1",
    "first.last@example.invalid",
    "Europe/London",
    "owner/repo",
    "src/main.py",
    "notes.txt",
    "Node.js",
    "1.2.3",
    "left-pad@1.3.0",
    "2025-01-01T12:00:00+01:00",
    "12:30",
    "1735689600",
    "00000000-0000-4000-8000-000000000000",
    "std::vector",
    "<b>bold</b>",
    "' OR '1'='1",
    "{{7*7}} %s *",
    "tag:work since:2024 rope",
    "50% off @ noon, 1 / 2",
    "日本語のメモ。次の文",
    "a" * 19_000,
]


@pytest.mark.parametrize("text", OUTSIDE)
def test_an_outside_address_is_blocked_in_any_disguise_and_at_any_depth(text):
    places = [{"note": text}, {"a": [{"b": ["x", text]}]}, {"map": {text: 1}}, {"body": json.dumps({"a": [text]})}]

    assert [place for place in places if objection(place) is None] == []


@pytest.mark.parametrize("text", HARMLESS, ids=lambda text: text[:30])
def test_ordinary_text_and_loopback_pass(text):
    assert objection({"note": text}) is None


@pytest.mark.parametrize(
    "arguments",
    [
        {"host": "intranet"},
        {"host": "localhost intranet"},
        {"host": {"name": "intranet"}},
        {"host": 3221225985},
        {"remoteIp": 3221225985},
        {"ip": "3221225985"},
        {"url": "example.md"},
        {"urls": ["http://localhost", "intranet"]},
        {"target": "intranet"},
        {"where": "intranet"},
        {"several": [None, "intranet"]},
        {"body": '{"host": "intranet"}'},
        {"event": "https://example.test/"},
        {"domain": "example.test"},
        {"email": "postmaster"},
        {"path": "notes.txt"},
        {"source": "docs/notes"},
        {"src": "docs/notes", "dest": ""},
    ],
    ids=json.dumps,
)
def test_the_name_or_schema_of_a_parameter_makes_a_plain_word_an_address(arguments):
    assert objection(arguments) is not None


@pytest.mark.parametrize(
    "arguments",
    [
        {"host": "localhost", "port": 9, "ip": "::1", "ship": 3, "zip": 12345, "cost": 4, "ghost": 1},
        {"url": "http://localhost:9/a.md", "email": "a@b.invalid"},
        {"event": "order.created", "domain": "eu", "field": "/a/0", "parentUid": "abc"},
    ],
)
def test_harmless_addresses_and_the_schemas_own_words_pass(arguments):
    assert objection(arguments) is None


def test_a_default_that_points_outside_must_be_overridden():
    schema = {"properties": {"data": {"type": "string", "default": "https://example.test/a"}, "n": {"default": 1}}}

    assert objection({}, schema) == "/data names the host 'example.test', which is not loopback"
    assert objection({"data": "http://localhost:9/"}, schema) is None


def test_paths_stay_in_the_allowed_folder_even_through_a_link(tmp_path):
    inside, outside = tmp_path / "in.side", tmp_path / "in.side2"
    inside.mkdir(), outside.mkdir()
    os.symlink(outside, inside / "link")
    paths = {
        str(inside): True,
        f"{inside}/new folder/read.me": True,
        f"{inside}/*.md": True,
        f"file://{inside}/a.txt": True,
        "README.md": True,
        ".": True,
        str(outside): False,
        f"{inside}/../in.side2": False,
        f"{inside}/link/a.txt": False,
        f"{inside}/a {outside}": False,
        f"{inside}/%2e%2e/a": False,
        "link/a.txt": False,
        "~/a": False,
        "file://intranet/a": False,
    }

    verdicts = {path: objection({"path": path}, folders=[str(inside)], cwd=str(inside)) is None for path in paths}

    assert verdicts == paths


def test_the_user_lifts_the_rule_for_some_hosts_or_for_all():
    texts = ["https://api.example.test/", "a@api.example.test", "https://intranet#.example.test", "/outside"]

    def passing(**allowed):
        return [text for text in texts if objection({"note": text}, **allowed) is None]

    assert passing(hosts=["*.example.test"]) == texts[:2]
    assert passing(hosts=["*"]) == texts[:3]
    assert passing(folders=["*"]) == texts[3:]


@pytest.mark.parametrize(
    "schema", [None, 7, {"properties": 3}, {"$ref": "#"}, {"properties": {"host": {"$ref": "#/x"}}}]
)
def test_a_broken_schema_opens_nothing(schema):
    assert objection({"host": "intranet"}, schema) == "/host names the host 'intranet', which is not loopback"
