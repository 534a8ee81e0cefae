"""What seatrial says when a server asks for something: as little as a real client may."""

from seatrial._core.json_values import Json, JsonObject
from seatrial._protocol.revisions import METHOD_NOT_FOUND

_RESULTS: dict[str, JsonObject] = {
    "ping": {},
    "roots/list": {"roots": []},
    "elicitation/create": {"action": "decline"},
}
# An input request cannot be answered with an error, so a request for sampling gets an empty turn.
_EMPTY_TURN = {"role": "assistant", "content": {"type": "text", "text": ""}, "model": "none", "stopReason": "endTurn"}


def reply_to(request: JsonObject) -> JsonObject:
    method = str(request.get("method"))
    if method in _RESULTS:
        outcome: JsonObject = {"result": _RESULTS[method]}
    elif method == "sampling/createMessage":
        outcome = {"error": {"code": -1, "message": "The user declined the sampling request"}}
    else:
        outcome = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
    return {"jsonrpc": "2.0", "id": request["id"], **outcome}


def retry_fields(result: JsonObject) -> JsonObject:
    """What to add to a request's params after an `input_required` result."""
    fields: JsonObject = {}
    if isinstance(requests := result.get("inputRequests"), dict):
        fields["inputResponses"] = {key: _input_response(request) for key, request in requests.items()}
    if "requestState" in result:
        fields["requestState"] = result["requestState"]
    return fields


def _input_response(request: Json) -> JsonObject:
    method = str(request.get("method")) if isinstance(request, dict) else ""
    return _EMPTY_TURN if method == "sampling/createMessage" else _RESULTS.get(method, {})
