"""So small a model proves the plumbing, not the quality of what it writes."""

import json
import subprocess
import sys

import pytest

from support import ROOT, SEATRIAL, clean_env, run_seatrial

SETTINGS = {
    "server": {"command": sys.executable, "args": [str(ROOT / "examples" / "notes_v1.py")]},
    "scenarios": "seatrial-scenarios.yaml",
    "explore": {
        "model": "smol",
        "personas": ["technical-writer"],
        "context": "Note 1 is about rope.",
        "max_calls": 4,
        "max_tokens": 20_000,
        "reply_tokens": 256,
        "requests_per_tool": 1,
        "requests": {"search_notes": ["Search my notes for rope"], "get_note": ["Read note 2"]},
    },
}


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"])
def test_a_real_model_explores_the_example_server(ollama, provider, tmp_path):
    (tmp_path / "seatrial.yaml").write_text(json.dumps(SETTINGS))
    urls = {"OLLAMA_BASE_URL": ollama, "OPENAI_BASE_URL": f"{ollama}/v1", "ANTHROPIC_BASE_URL": ollama}
    env = clean_env(**urls, OPENAI_API_KEY="none", ANTHROPIC_API_KEY="none")
    command = [SEATRIAL, "explore", "--provider", provider, "--save-scenarios", "--json", "run.json"]

    subprocess.run(command, cwd=tmp_path, env=env, check=True)

    report, agents = json.loads((tmp_path / "run.json").read_text()), (tmp_path / "AGENTS.md").read_text()
    worked = [call for call in report["calls"] if call["outcome"] == "ok"]
    assert worked, report["calls"]
    assert f"{worked[0]['tool']} {json.dumps(worked[0]['arguments'], ensure_ascii=False)}\nanswer: " in agents
    if provider != "anthropic":  # there Ollama enforces no schema, and without one the model cannot write notes
        assert "**Model's interpretation:**" in agents
    assert "Not called: it is marked destructive." in agents
    assert report["selection"]["asked"] > 0
    assert not report["usage"]["estimated"]
    assert not [note for note in report["notes"] if "no schema" in note]
    checked = run_seatrial("check", "--format", "json", cwd=tmp_path)
    statuses = {check["id"]: check["status"] for check in checked.json["checks"]}
    assert (checked.code, statuses["scenario"]) == (0, "pass"), checked
