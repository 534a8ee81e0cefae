import json
from pathlib import Path

import pytest

from seatrial._cli.root import run

from .stand_in import KEY, SHOP, StandIn


@pytest.fixture
def provider():
    with StandIn() as stand_in:
        yield stand_in
        stand_in.shutdown()


@pytest.fixture
def environment(provider, tmp_path_factory):
    """Every provider's address is the stand-in's, and no keyring is asked."""
    return {
        "OPENAI_BASE_URL": f"{provider.url}/v1",
        "ANTHROPIC_BASE_URL": provider.url,
        "OLLAMA_BASE_URL": provider.url,
        "OPENAI_API_KEY": KEY,
        "ANTHROPIC_API_KEY": KEY,
        "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
        "CALL_LOG": str(tmp_path_factory.mktemp("log") / "calls"),
    }


class Run:
    def __init__(self, code, captured, folder, log):
        self.code, self.out, self.err = code, captured.out, captured.err
        self.files = {
            path.relative_to(folder).as_posix(): path.read_text("utf-8", "replace")
            for path in folder.rglob("*")
            if path.is_file()
        }
        self.received = [tuple(json.loads(line)) for line in log.read_text().splitlines()] if log.exists() else []

    @property
    def report(self):
        return json.loads(self.files[".seatrial/exploration.json"])

    @property
    def outcomes(self):
        return [(call["tool"], call["outcome"]) for call in self.report["calls"]]

    def __repr__(self):
        return f"exit {self.code}\n{self.out}{self.err}"


@pytest.fixture
def explore(environment, tmp_path, monkeypatch, capsys):
    """The command on the shop server, in this process, which saves a start-up for each of the many runs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    for name, value in {**environment, "SEATRIAL_DEBUG": "1"}.items():
        monkeypatch.setenv(name, value)

    def run_explore(*args, via="openai", plain=True):
        defaults = ["--persona", "novice", "--no-selection"] if plain else []
        code = run(["explore", *(["--provider", via] if via else []), *defaults, *map(str, args), "--", *SHOP])
        return Run(code, capsys.readouterr(), tmp_path, Path(environment["CALL_LOG"]))

    return run_explore
