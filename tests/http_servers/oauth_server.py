"""FastMCP's authorization server, in front of an MCP server. Usage: oauth_server.py PORT

It approves every login at once. FastMCP has no client credentials grant, so this adds one.
"""

import base64
import os
import secrets
import sys
from urllib.parse import parse_qs

os.environ.update(FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_SHOW_SERVER_BANNER="false", FASTMCP_TELEMETRY_MODE="off")

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.auth import AccessToken, ClientRegistrationOptions, RevocationOptions
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from starlette.requests import Request
from starlette.responses import JSONResponse

PORT = int(sys.argv[1])
CLIENT = ("robot", "robot-s3cret-4711")

provider = InMemoryOAuthProvider(
    base_url=f"http://127.0.0.1:{PORT}",
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["read", "write"]),
    revocation_options=RevocationOptions(enabled=True),
)
server = FastMCP("guarded", version="1.0.0", auth=provider)


@server.tool(annotations={"readOnlyHint": True})
def add(left: int, right: int) -> int:
    """Add two whole numbers."""
    return left + right


@server.custom_route("/tokens", ["GET", "DELETE"])
async def tokens(request):
    """For the tests: see the live tokens, or make those of one kind expire."""
    kinds = {"access": provider.access_tokens, "refresh": provider.refresh_tokens}
    if request.method == "DELETE":
        kinds[request.query_params["kind"]].clear()
    return JSONResponse({kind: {name: token.scopes for name, token in live.items()} for kind, live in kinds.items()})


def issue_to_client(request, form):
    basic = request.headers.get("authorization", "").removeprefix("Basic ")
    given = base64.b64decode(basic).decode().split(":") if basic else form["client_id"] + form["client_secret"]
    if tuple(given) != CLIENT:
        return JSONResponse({"error": "invalid_client", "error_description": f"{given[1]} is wrong"}, 401)
    token, scopes = secrets.token_urlsafe(), form.get("scope", [""])[0].split()
    provider.access_tokens[token] = AccessToken(token=token, client_id=CLIENT[0], scopes=scopes)
    return JSONResponse({"access_token": token, "token_type": "Bearer", "expires_in": 3600})


inner = server.http_app(host_origin_protection=True)


def lacks_scope(scope):
    """Whether a request is for the tool `drafts`, which needs the scope `write`, with a token that lacks it."""
    headers = Request(scope).headers
    token = provider.access_tokens.get(headers.get("authorization", "").removeprefix("Bearer "))
    return headers.get("mcp-name") == "drafts" and token is not None and "write" not in token.scopes


@server.tool
def drafts() -> int:
    """Count the drafts."""
    return 0


async def app(scope, receive, send):
    if scope["type"] == "http" and lacks_scope(scope):
        challenge = {"www-authenticate": 'Bearer error="insufficient_scope", scope="write"'}
        return await JSONResponse({"error": "insufficient_scope"}, 403, challenge)(scope, receive, send)
    if scope.get("path") != "/token":
        return await inner(scope, receive, send)
    request = Request(scope, receive)
    body = await request.body()
    form = parse_qs(body.decode())
    if form.get("grant_type") == ["client_credentials"]:
        return await issue_to_client(request, form)(scope, receive, send)

    async def replay():
        return {"type": "http.request", "body": body}

    return await inner(scope, replay, send)


uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning")
