"""Starting the server as a desktop app would: with few variables, in another folder, and with Windows' code page."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from seatrial._calls.model import Case, Result
from seatrial._core.findings import Finding, Severity
from seatrial._core.rules import register
from seatrial._core.text import listing, shorten, visible
from seatrial._health.deduplication import causes_of
from seatrial._health.evidence import failure_evidence
from seatrial._health.language import fix_for, language_of, program_name
from seatrial._health.stdout import UTF8_FIXES, excerpt
from seatrial._health.trials.request_forms import encoding_step
from seatrial._health.trials.server_pool import Era, ServerPool, TrialsStoppedError
from seatrial._health.trials.shutdown import die_in_mid_request
from seatrial._health.trials.step_runner import StepRunner
from seatrial._health.trials.steps import failure_findings
from seatrial._health.trials.tools import ToolTrials
from seatrial._health.trials.variables import needed_among, withheld_by_hosts
from seatrial._health.trials.waiting import stdio_of
from seatrial._protocol.connection import Call
from seatrial._protocol.failures import what_happened
from seatrial._protocol.session import Session
from seatrial._transport.server import ResolvedServer, Server

# These find the server through the working directory. Elsewhere they would fail, or fetch and run something else.
_LAUNCHERS = (
    r"p?npx|p?npm|yarn|bunx?|deno|corepack|uvx?|pipx|poetry|pdm|hatch|pipenv|rye|pixi|conda|(micro)?mamba|tox|nox|go"
    r"|cargo|dotnet|dnx|mvnw?|gradlew?|sbt|jbang|bundle|rake|composer|mix|swift|dart|stack|cabal|make|just|task|mise"
    r"|nix.*|docker.*|podman.*|kubectl|ssh|wsl|env|sudo|timeout|nice|nohup|stdbuf|xvfb-run|dotenvx?|direnv|op|doppler"
    r"|(ba|z|da|k|fi)?sh|cmd|pwsh|powershell|tsx|ts-node|.*\.(sh|ps1)"
)
_RESOLVING_OPTIONS = ("-c", "-e", "-r", "-cp", "--eval", "--require", "--import", "--loader", "--experimental-loader")
_FILE_ERROR = r"(?i)no such file|ENOENT|FileNotFound|read-only file|permission denied|unable to open"
_MOST_EXPLAINED = 5  # failed calls, since each costs at least one start

WORKING_DIRECTORY = register(
    "startup.working-directory",
    Severity.WARNING,
    why="Desktop apps start a server in a folder that they choose: Claude Desktop on macOS in /, which is read-only.",
    fix="Find files relative to the program, and write them to a folder of the user's own. If the server is meant to "
    "run in its project, say so with --cwd.",
)
ENVIRONMENT = register(
    "startup.environment",
    Severity.WARNING,
    why="A host passes a server only a few variables, such as HOME and PATH, and those in its configuration. What "
    "works in a terminal then fails there.",
    fix="Name the variable in the env block of your install instructions, and give it to seatrial with --env or "
    "server.env. Or let the server do without it.",
)
LOCALE = register(
    "wire.locale-encoding",
    Severity.WARNING,
    why="On Windows, Python reads and writes pipes in the locale's code page, which garbles text beyond ASCII. "
    "That alone is a note; a crash, a lost reply or output that is not UTF-8 is a warning.",
    fix="Read stdin and write stdout as UTF-8, whatever the locale.",
    spec="2025-11-25/basic/transports#stdio",
)


def why_not_moved(server: Server) -> str:
    """Why the server would not be the same one in another folder; empty if it would."""
    if server.cwd is not None:
        return "its working directory is given"
    if re.fullmatch(_LAUNCHERS, name := program_name(server.command)) or _is_shell_script(server.command):
        return f"{name} may find the server through the working directory"
    if option := next((word for word in server.args if word.partition("=")[0] in _RESOLVING_OPTIONS), None):
        return f"{option.partition('=')[0]} may find code through the working directory"
    return ""


def environment_findings(pool: ServerPool, working_calls: Callable[[], list[Case]]) -> Iterator[Finding]:
    """Start the server with a host's variables, folder and code page at once, and tell them apart only if it fails."""
    server = replace(pool.server, withheld=withheld_by_hosts(pool.server))
    moves, recodes = not why_not_moved(server), language_of(server) == "Python" and "PYTHONIOENCODING" not in server.env
    with tempfile.TemporaryDirectory(prefix="seatrial-", ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o555)

        def start() -> Era | Call:
            moved = _moved(server, folder) if moves else server
            return _start(pool, _recoded(moved) if recodes else moved)

        outcome = start()
        if server.withheld and (problem := _problem_of(pool, outcome)):
            evidence = failure_evidence(outcome) if isinstance(outcome, Call) else ""
            _close(outcome)
            if needed := needed_among(server.withheld, lambda names: _starts_without(pool, names), evidence):
                yield _variables_finding(needed, problem, evidence)
                server = replace(server, withheld=server.withheld.difference(needed))
            if needed or isinstance(outcome, Era):
                outcome = start()
        if isinstance(outcome, Call) and recodes:
            failed, recodes = outcome, False
            if isinstance(outcome := start(), Era):
                yield _locale(server, what_happened(failed), failure_evidence(failed))
        if isinstance(outcome, Call):
            if moves:
                message = f"started in an empty, read-only folder, {what_happened(outcome)}"
                yield WORKING_DIRECTORY.finding(message, evidence=failure_evidence(outcome), causes=causes_of(outcome))
            return
        spec = pool.first_era.spec._replace(server=outcome.session.connection.transport.server, judged=False)
        runner, tools = StepRunner(pool, pool.first_era, spec, outcome.session), ToolTrials(pool, pool.first_era)
        try:
            runner.require_answers()
            if pool.options.probe and not pool.options.no_calls:
                runner.run_all(tools.steps_for(working_calls()), crash_delay=0)
            if moves:
                yield from _moved_findings(pool, outcome, folder)
            if recodes:
                yield from _recoded_findings(runner, outcome)
            yield from die_in_mid_request(runner)
        finally:
            runner.discard()
    yield from _failed_call_findings(pool, tools.results, server.withheld)


def _failed_call_findings(pool: ServerPool, results: list[Result], withheld: frozenset[str]) -> Iterator[Finding]:
    """Find why calls that work in the user's terminal fail under a host: for want of a variable, or of a file."""
    failed = {result.case.name: result for result in results if result.failed or result.is_lost}
    for result in list(failed.values())[:_MOST_EXPLAINED]:
        name, output = result.case.name, f"{result.complaint}\n{result.stderr}"
        evidence = visible(shorten(result.complaint, 500))
        if withheld and (needed := needed_among(withheld, _call_works(pool, result), output)):
            yield _variables_finding(needed, f"a call to {name} fails that otherwise works", evidence)
            withheld = withheld.difference(needed)
        elif not why_not_moved(pool.server) and re.search(_FILE_ERROR, result.complaint):
            message = visible(f"started in an empty folder, the server fails a call to {name} that otherwise works")
            yield WORKING_DIRECTORY.finding(message, evidence=evidence)


def _variables_finding(needed: list[str], problem: str, evidence: str) -> Finding:
    message = visible(f"without {listing(needed, most=8)}, which a host does not pass on, {problem}")
    return ENVIRONMENT.finding(message, key=visible(needed[0]), evidence=evidence)


def _starts_without(pool: ServerPool, withheld: frozenset[str]) -> bool:
    outcome = _start(pool, replace(pool.server, withheld=withheld), once=True)
    _close(outcome)
    return not _problem_of(pool, outcome)


def _call_works(pool: ServerPool, failed: Result) -> Callable[[frozenset[str]], bool]:
    def works_without(withheld: frozenset[str]) -> bool:
        outcome = _start(pool, replace(pool.server, withheld=withheld), once=True)
        try:
            return isinstance(outcome, Era) and ToolTrials(pool, outcome).repeat(failed.case).succeeded
        finally:
            _close(outcome)

    return works_without


def _problem_of(pool: ServerPool, outcome: Era | Call) -> str:
    """How a start fell short of the first; empty if it did not."""
    if isinstance(outcome, Call):
        return what_happened(outcome)
    first = pool.first_era.items("tools")
    if "tools" not in outcome.listings or len(outcome.items("tools")) >= len(first):
        return ""
    lost = {str(tool.get("name")) for tool in first} - {str(tool.get("name")) for tool in outcome.items("tools")}
    return f"the server does not list {listing(sorted(lost))}" if lost else ""


def _start(pool: ServerPool, variant: Server, *, once: bool = False) -> Era | Call:
    """Start a variant and list what the first start listed. With `once`, a failure gets no second try or control."""
    session = (pool.start_once if once else pool.start)(pool.first_era.spec._replace(server=variant, judged=False))
    if not isinstance(session, Session):
        return session
    listings = {key: session.list_all(key) for key, listed in pool.first_era.listings.items() if listed.failure is None}
    for listed in listings.values():
        if listed.failure is not None:
            session.connection.close()
            if not once:
                pool.check_plain_start()
            return listed.pages[-1]
    return Era(session, listings, pool.first_era.liveness_method)


def _close(outcome: Era | Call) -> None:
    (outcome if isinstance(outcome, Call) else outcome.session).connection.close()


def _moved_findings(pool: ServerPool, era: Era, folder: str) -> Iterator[Finding]:
    """Report files made, or tools lost, in the other folder. Root can write there, where a user would fail."""
    given = " ".join((*pool.server.args, *pool.server.env.values()))
    overlay = stdio_of(era.session.connection).launch.overlay
    if created := sorted(name for name in (overlay.names if overlay else os.listdir)(folder) if name not in given):
        message = "the server writes into whatever folder it is started in"
        yield WORKING_DIRECTORY.finding(message, evidence=visible(f"created: {listing(created)}"))
    elif problem := _problem_of(pool, era):
        yield WORKING_DIRECTORY.finding(visible(f"started in an empty folder, {problem}"))


def _recoded_findings(runner: StepRunner, era: Era) -> Iterator[Finding]:
    server = runner.pool.server
    runner.findings, runner.failures = [], []  # what the calls gave is judged in the first process
    if not _unreadable(server, era):
        with suppress(TrialsStoppedError):
            runner.run_all([encoding_step(runner.era, server)], crash_delay=0)
    if unreadable := _unreadable(server, era):
        yield unreadable
        return
    for found in failure_findings(runner.failures):
        yield _locale(server, found.message, found.evidence)
    for found in runner.findings:
        # Every minimal Python server does this, and only on some of its users' machines.
        yield _locale(server, "text beyond ASCII comes back garbled", found.evidence, Severity.INFO)


def _unreadable(server: Server, era: Era) -> Finding | None:
    for frame in era.session.connection.transport.frames:
        if frame.message is not None and "not-utf8" in frame.flaws:
            return _locale(server, "stdout holds bytes that are not UTF-8", excerpt(frame.raw, "not-utf8"))
    return None


def _locale(server: Server, message: str, evidence: str, severity: Severity | None = None) -> Finding:
    fix = fix_for(LOCALE, server, UTF8_FIXES)
    causes = (
        "wire.encoding",
        "stdout.not-utf8",
        "stdout.bom",
        "wire.request-id",
        "wire.id-changed",
        "wire.idle",
        "wire.limit",
    )
    message = f"with Windows' code page 1252, {message}"
    return LOCALE.finding(message, evidence=evidence, fix=fix, severity=severity, causes=causes)


def _recoded(server: Server) -> Server:
    """The server with Python's pipes as on Windows, where they pass on the bytes that the code page lacks."""
    return replace(server, env={**server.env, "PYTHONIOENCODING": "cp1252:surrogateescape"})


def _moved(server: ResolvedServer, folder: str) -> Server:
    """The server in `folder`, with each path that the user gave made absolute, as in a host's configuration."""
    # A bare word such as `serve` may be a subcommand, even if a file has its name; a script comes first.
    args = [
        _absolute(word, bare=index == 0 and language_of(server) is not None) for index, word in enumerate(server.args)
    ]
    env = {name: _absolute(value) for name, value in server.env.items()}
    inherited = {} if "PYTHONPATH" in server.withheld else os.environ
    search_path = [path for path in {**inherited, **server.env}.get("PYTHONPATH", "").split(os.pathsep) if path]
    if search_path or "-m" in server.args:
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, ["."] * ("-m" in server.args) + search_path))
    if "-m" in server.args[:-1]:
        module = server.args.index("-m") + 1
        args[module] = server.args[module]
    import shutil

    command = os.path.abspath(shutil.which(server.command, path=server.env.get("PATH")) or server.command)
    return replace(server, command=command, args=args, env=env, cwd=folder, is_moved=True)


def _absolute(word: str, *, bare: bool = False) -> str:
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    looks_like_path = bare or bool(re.search(r"[./\\]", value)) or os.path.isdir(value)
    exists = os.path.exists(value) or (os.sep in value and os.path.isdir(os.path.dirname(value)))
    return option + equals + os.path.abspath(value) if value and looks_like_path and exists else word


def _is_shell_script(command: str) -> bool:
    try:
        with open(command, "rb") as file:
            return bool(re.match(rb"#![^\n]*\b(ba|z|da|k)?sh\b", file.readline(200)))
    except OSError:
        return False
