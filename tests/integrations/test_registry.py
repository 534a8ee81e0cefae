import shlex
from urllib.parse import parse_qs, urlsplit

import pytest

import real_servers
from seatrial._integrations.registry import vet_commands
from support import web_server


def package(kind, name, **more):
    return {"packages": [{"registryType": kind, "identifier": name, "transport": {"type": "stdio"}, **more}]}


def paged(request):
    start = int(parse_qs(urlsplit(request.path).query).get("cursor", ["0"])[0])
    servers = [
        {
            "server": {
                "name": f"org.example/n{n}",
                "version": "1.0",
                "description": "\x1b[2J",
                **package("pypi", f"n{n}"),
            }
        }
        for n in range(start, min(start + 2, 5))
    ]
    return 200, {"servers": servers, "metadata": {"nextCursor": str(start + 2) if start < 3 else ""}}


def test_results_are_paged_up_to_the_limit(cli):
    with web_server(paged) as registry:
        some = cli("registry", "my notes", "--limit", "3", "--registry-url", registry.url)
        every = cli("registry", "--format", "json", env={"SEATRIAL_REGISTRY_URL": registry.url})

    assert [request.path for request in registry.requests[:2]] == [
        "/v0.1/servers?version=latest&limit=3&search=my+notes",
        "/v0.1/servers?version=latest&limit=3&search=my+notes&cursor=2",
    ]
    assert some.out.endswith(
        "org.example/n2 1.0\n  \\x1b[2J\n  seatrial vet -- uvx n2\n\nThere are more: raise --limit.\n"
    )
    assert (len(every.json["servers"]), every.json["has_more"]) == (5, False)


def test_an_empty_list_may_be_null_and_the_url_may_be_the_endpoint(cli):
    with web_server(lambda request: (200, {"servers": None, "metadata": {"count": 0}})) as registry:
        result = cli("registry", "my", "notes", "--json", "--registry-url", f"{registry.url}/v0.1/servers")

    assert [request.path for request in registry.requests] == ["/v0.1/servers?version=latest&limit=10&search=my+notes"]
    assert result.json == {"servers": [], "has_more": False}


def test_a_result_shows_where_its_source_is(cli):
    server = {"name": "org.example/n", "repository": {"url": "https://example.com/n"}}
    with web_server(lambda request: (200, {"servers": [{"server": server}]})) as registry:
        assert "\n  https://example.com/n\n" in cli("registry", "--registry-url", registry.url).out


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((503, b""), "answered HTTP 503"),
        ((200, b"<html>"), "did not answer with a list of servers"),
        ((200, {"servers": [], "metadata": {"nextCursor": "again"}}), "pages never end"),
    ],
)
def test_a_bad_answer_is_an_error(cli, answer, cause):
    with web_server(lambda request: answer) as registry:
        result = cli("registry", "--registry-url", registry.url)

    assert (result.code, cause in result.err) == (4, True)


def test_an_unreachable_registry_is_named(cli):
    assert "connection refused" in cli("registry", "--registry-url", f"http://127.0.0.1:{real_servers.free_port()}").err


KEY = [{"name": "API_KEY", "isRequired": True, "isSecret": True}, {"name": "OPTIONAL"}]
ARGUMENTS = [
    {"type": "positional", "valueHint": "folder", "isRequired": True},
    {"type": "named", "name": "--port", "value": "{port}", "variables": {"port": {"default": "80"}}},
    {"type": "named", "name": "--verbose"},
]
REMOTE = {
    "type": "sse",
    "url": "https://{tenant}.example.invalid/sse",
    "variables": {"tenant": {"isRequired": True}},
    "headers": [{"name": "X-Key", "isRequired": True}],
}


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        (
            package("npm", "@a/b", version="1.2.0", packageArguments=ARGUMENTS),
            ["-- npx -y @a/b@1.2.0 '<folder>' --port 80"],
        ),
        (
            package("oci", "a/b:1", version="1", environmentVariables=KEY),
            ["--env 'API_KEY=<API_KEY>' -- docker run -i --rm -e API_KEY a/b:1"],
        ),
        ({"remotes": [REMOTE]}, ["--url 'https://<tenant>.example.invalid/sse' --transport sse -H 'X-Key: <X-Key>'"]),
        *(
            (package(kind, name, version="1", registryBaseUrl=f"https://r.invalid{path}"), [f"-- {command}"])
            for kind, name, path, command in [
                ("npm", "a", "/npm/", "npx -y --registry=https://r.invalid/npm a@1"),
                ("pypi", "a", "", "uvx --default-index https://r.invalid/simple a@1"),
                ("pypi", "a", "/x/simple/", "uvx --default-index https://r.invalid/x/simple a@1"),
                ("nuget", "a", "", "dnx --yes --source https://r.invalid/v3/index.json a@1"),
                ("nuget", "a", "/x/index.json", "dnx --yes --source https://r.invalid/x/index.json a@1"),
                ("oci", "a/b", ":5000", "docker run -i --rm r.invalid:5000/a/b:1"),
                ("oci", "r.invalid/a/b", "", "docker run -i --rm r.invalid/a/b:1"),
            ]
        ),
        *((package("oci", "a", registryBaseUrl=base), []) for base in ("file:///a", "https://--rm", "r.invalid", 7)),
        (package("mcpb", "bundle"), []),
        (package("npm", "--call=evil"), []),
    ],
)
def test_each_way_to_run_a_server_becomes_a_command(server, expected):
    assert vet_commands(server) == [f"seatrial vet {options}" for options in expected]


def test_a_published_name_cannot_become_a_second_command():
    [command] = vet_commands(package("pypi", "a; touch $(x) 'b"))

    assert shlex.split(command) == ["seatrial", "vet", "--", "uvx", "a; touch $(x) 'b"]
