"""A proof that a tool takes invalid arguments keeps them invalid."""

from jsonschema import Draft202012Validator

from support import tool


def test_shortening_a_proof_does_not_make_its_arguments_valid(cli, scripted):
    careless = tool("create_note", title={"type": "string", "maxLength": 40})
    careless["inputSchema"]["required"] = ["title"]
    server = scripted(tools=[careless], results={"tools/call": {"content": [{"type": "text", "text": "Done."}]}})

    report = cli("fuzz", "--disposable", "--max-calls", "100", "--format", "json", "--", *server).json

    [finding] = [one for one in report["findings"] if one["rule"] == "response.invalid-accepted"]
    assert not Draft202012Validator(careless["inputSchema"]).is_valid(finding["witness"])
