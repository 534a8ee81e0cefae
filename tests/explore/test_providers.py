import email.utils
import signal
import socket
import subprocess
import threading
import time
from types import SimpleNamespace

import pytest

from seatrial import SeatrialError
from seatrial._explore import endpoint, providers
from seatrial._explore.adapters import Question, adapter_for
from seatrial._explore.providers import find_provider
from support import SEATRIAL, clean_env

from .stand_in import KEY, SHOP, Raw, calls, completion, message, refusal

LIST = ("list_items", {})


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(
        endpoint, "time", SimpleNamespace(sleep=taken.append, time=time.time, perf_counter=time.perf_counter)
    )
    return taken


@pytest.mark.parametrize("via", ["openai", "anthropic"])
def test_a_missing_key_names_its_variable(cli, environment, provider, tmp_path, via):
    variable = f"{via.upper()}_API_KEY"

    outcome = cli("explore", "--provider", via, "--", *SHOP, env={**environment, variable: ""})

    assert (outcome.code, outcome.out, list(tmp_path.iterdir()), provider.asked) == (4, "", [], [])
    assert outcome.err.startswith(f"error: {variable} is not set")


def test_an_unreachable_ollama_names_its_url(cli, environment, tmp_path):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))  # it never listens
        url = f"http://127.0.0.1:{taken.getsockname()[1]}"
        outcome = cli("explore", "--provider", "ollama", "--", *SHOP, env={**environment, "OLLAMA_BASE_URL": url})

    assert (outcome.code, outcome.out, list(tmp_path.iterdir())) == (4, "", [])
    assert outcome.err.startswith(f"error: cannot reach ollama at {url}: ")
    assert "`ollama serve`" in outcome.err


def test_a_key_in_the_environment_does_not_choose_the_provider(explore, provider):
    run = explore(via=None)

    assert (run.code, provider.asked) == (4, [])
    assert "no provider is set" in run.err


def test_the_environment_wins_over_the_keyring_whose_key_is_masked_too(explore, provider, monkeypatch):
    monkeypatch.setattr(providers, "stored_secret", {"openai": "stored-key-123"}.get)
    provider.script["propose_calls"] = lambda asked: refusal(401, f"Incorrect key: {asked.headers['authorization']}")

    first = explore()
    monkeypatch.delenv("OPENAI_API_KEY")
    second = explore()

    assert [asked.headers["authorization"] for asked in provider.asked] == [f"Bearer {KEY}", "Bearer stored-key-123"]
    assert first.err == second.err
    assert "answered HTTP 401: Incorrect key: Bearer ***\nCheck the key in OPENAI_API_KEY" in second.err


@pytest.mark.parametrize("variable", ["OLLAMA_BASE_URL", "OLLAMA_HOST"])
@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("gpu.invalid", "http://gpu.invalid:11434"),
        ("gpu.invalid/ollama/", "http://gpu.invalid:11434/ollama"),
        ("'gpu.invalid:8080'", "http://gpu.invalid:8080"),
        ("me:pw@gpu.invalid", "http://me:pw@gpu.invalid:11434"),
        ("https://gpu.invalid/v1", "https://gpu.invalid"),
        (":8080", "http://localhost:8080"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::]:8080", "http://[::1]:8080"),
    ],
)
def test_an_address_is_read_as_ollama_reads_it(monkeypatch, variable, address, url):
    monkeypatch.delenv("OLLAMA_BASE_URL", raising=False)
    monkeypatch.setenv("OLLAMA_HOST", "second-choice.invalid")
    monkeypatch.setenv(variable, address)

    found = find_provider("ollama", "m")

    assert (found.url, found.url_variable) == (url, variable)


@pytest.mark.parametrize("address", ["gpu.invalid:port", "gpu.invalid:99999", "ftp://gpu.invalid", "[::1"])
def test_a_bad_address_is_refused_by_its_variables_name(monkeypatch, address):
    monkeypatch.delenv("OLLAMA_BASE_URL", raising=False)
    monkeypatch.setenv("OLLAMA_HOST", address)

    with pytest.raises(SeatrialError, match="OLLAMA_HOST is not a valid base URL"):
        find_provider("ollama", "m")


def test_the_default_addresses_and_what_is_sent_to_them(monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    for name in ("OPENAI", "ANTHROPIC", "OLLAMA"):
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    adapters = [adapter_for(find_provider(name, "m")) for name in ("openai", "ollama", "anthropic")]
    turns = [{"role": "system", "content": "s"}, {"role": "user", "content": "p"}]
    constraint = {"type": "json_schema", "json_schema": {"name": "q", "schema": schema, "strict": True}}
    chat = {"model": "m", "messages": turns, "response_format": constraint}

    assert [(one.url, one.headers, one.body(Question("q", "s", "p", schema), 9)) for one in adapters] == [
        (
            "https://api.openai.com/v1/chat/completions",
            {"authorization": f"Bearer {KEY}"},
            {**chat, "max_completion_tokens": 9, "store": False},
        ),
        ("http://localhost:11434/v1/chat/completions", {}, {**chat, "max_tokens": 9}),
        (
            "https://api.anthropic.com/v1/messages",
            {"authorization": f"Bearer {KEY}", "x-api-key": KEY, "anthropic-version": "2026-10-21"},
            {
                "model": "m",
                "max_tokens": 9,
                "system": "s",
                "messages": turns[1:],
                "tools": [{"name": "q", "description": "Give your reply.", "input_schema": schema}],
                "tool_choice": {"type": "tool", "name": "q"},
            },
        ),
    ]


@pytest.mark.parametrize("via", ["openai", "anthropic"])
def test_rate_limits_and_overload_are_waited_out_for_as_long_as_asked(explore, provider, pauses, via):
    provider.script["propose_calls"] = [
        refusal(429, "Slow down", {"retry-after": "7"}),
        refusal(529, "Overloaded", {"retry-after-ms": "250", "retry-after": "1"}),
        lambda _: refusal(503, "Busy", {"retry-after": email.utils.formatdate(time.time() + 100, usegmt=True)}),
        Raw(0),
        calls(LIST),
    ]

    run = explore(via=via)

    assert (run.code, run.received) == (0, [LIST]), run
    assert pauses == [7, 0.25, pytest.approx(75, abs=25), pytest.approx(3.5, abs=0.5)]
    assert run.err.startswith(f"{via} is rate limiting; trying again in 7 s\n")


@pytest.mark.parametrize(
    ("response", "tries", "words"),
    [
        (refusal(429, "Slow down"), 5, "HTTP 429: Slow down\nTry again later."),
        (refusal(429, "Slow down", {"retry-after": "3600"}), 1, "It asks for a wait of 3600 s."),
        (refusal(429, "No credit", code="insufficient_quota"), 1, "No credit\nCheck the account's credit"),
        (refusal(500, "Broken", {"x-should-retry": "false"}), 1, "HTTP 500: Broken"),
        (refusal(404, "model 'gemma4' not found"), 1, "Run `ollama pull gemma4`, or use --model tiny:latest."),
        (Raw(200, "<html>\x1b[2J</html>"), 1, r"answered with no completion: <html>\x1b[2J</html>"),
        (Raw(307, "", {"location": "/elsewhere"}), 1, "answered HTTP 307\nCheck --model"),
    ],
)
def test_a_provider_that_will_not_go_on_is_named_with_the_next_step(explore, provider, pauses, response, tries, words):
    provider.script["propose_calls"] = lambda _: response

    run = explore(via="ollama")

    assert (run.code, run.files, len(provider.asked)) == (4, {}, tries)
    assert words in run.err


def test_a_provider_that_hangs_is_not_asked_twice(explore, provider):
    done = threading.Event()
    provider.script["propose_calls"] = lambda _: done.wait() and Raw(0)

    run = explore("--model-timeout", 0.1)
    done.set()

    assert (run.code, len(provider.asked) <= 1) == (4, True)
    assert "did not answer within 100 ms\nRaise --model-timeout" in run.err


@pytest.mark.parametrize(
    ("via", "complaints", "dropped"),
    [
        ("openai", ["Use 'max_completion_tokens' instead.", "Bad response_format", "Bad json_object"], "max_tokens"),
        ("anthropic", ["tool_choice is not supported", "m does not support tools"], "tools"),
    ],
)
def test_what_a_provider_refuses_is_left_out_and_the_user_is_told(explore, provider, via, complaints, dropped):
    provider.script["propose_calls"] = [*(refusal(400, complaint) for complaint in complaints), calls(LIST)]

    run = explore(via=via)

    assert run.received == [LIST]
    assert {dropped, "response_format", "tool_choice"}.isdisjoint(provider.asked[-1].body)
    assert "so replies were held to no schema" in run.out


@pytest.mark.parametrize(
    ("via", "response", "problem"),
    [
        ("openai", completion({"content": None, "refusal": "No."}), "was a refusal"),
        ("openai", completion({"content": ""}, "content_filter"), "was a refusal"),
        ("anthropic", message(None), "was not the JSON asked for"),
        ("anthropic", message([], "refusal"), "was a refusal"),
        ("anthropic", message([{"type": "text", "text": "{}"}], "max_tokens"), "was cut off at the token limit"),
    ],
)
def test_a_refusal_or_a_cut_off_reply_costs_one_question_only(explore, provider, via, response, problem):
    provider.script["propose_calls"] = [response, calls(LIST)]

    run = explore(via=via)

    assert (run.code, run.received, run.report["turns"][0]["problem"]) == (0, [LIST], problem)


def test_a_prompt_that_is_too_long_is_left_out(explore, provider):
    provider.script["propose_calls"] = [refusal(400, "Too long", code="context_length_exceeded"), calls(LIST)]

    run = explore()

    assert (run.code, run.received) == (0, [LIST])
    assert "does not fit the model's context" in run.out


def test_a_provider_failure_keeps_the_partial_results(explore, provider, pauses):
    provider.script["propose_calls"] = [calls(LIST), *[refusal(500, "Broken")] * 5]

    run = explore("--save-scenarios")

    assert (run.code, run.report["status"], run.outcomes) == (4, "failed", [("list_items", "ok")])
    assert 'list_items {}\nanswer: {"ids": [7], "note": null}' in run.files["AGENTS.md"]
    assert "tool: list_items" in run.files["seatrial-scenarios.yaml"]


def test_ctrl_c_keeps_the_partial_results_and_the_part_that_they_replace(environment, provider, tmp_path):
    (tmp_path / "AGENTS.md").write_text("<!-- seatrial:explore:begin -->\nPaid for.\n<!-- seatrial:explore:end -->\n")
    asked_again, done = threading.Event(), threading.Event()
    provider.script["propose_calls"] = [calls(LIST), lambda _: asked_again.set() or (done.wait() and Raw(0))]
    command = [SEATRIAL, "explore", "--provider", "ollama", "--", *SHOP]

    with subprocess.Popen(command, cwd=tmp_path, env=clean_env(**environment), stderr=subprocess.PIPE) as process:
        assert asked_again.wait(120)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    done.set()

    agents = (tmp_path / "AGENTS.md").read_text()
    assert (process.returncode, b"Traceback" in errors) == (130, False)
    assert "**This run is partial:** it was interrupted." in agents
    assert "list_items {}\nanswer:" in agents
    assert (tmp_path / ".seatrial" / "AGENTS.previous.md").read_text() == "Paid for.\n"


def test_half_an_emoji_in_an_answer_does_not_spoil_the_next_request(explore, provider):
    provider.script["propose_calls"] = [calls(("look_up", {"query": "half"}))]

    run = explore("--save-scenarios")

    assert run.code == 0, run
    assert b'"answer": "\\ud83d"' in provider.prompts("propose_calls")[1].encode()
