"""Making a proposed call if the guard allows it, and recording it with secrets masked."""

from __future__ import annotations

from collections.abc import Callable

from seatrial._calls.answers import text_of
from seatrial._calls.model import Case, Ending, Purpose, Result
from seatrial._calls.permissions import is_read_only
from seatrial._calls.runner import Runner
from seatrial._core.json_values import Json, one_line, same_json
from seatrial._core.secrets import Secrets
from seatrial._core.text import shorten
from seatrial._explore.guard import Guard
from seatrial._explore.leaks import leaks_in
from seatrial._explore.record import Attempt, CallStatus, Exploration
from seatrial._explore.replies import Proposal
from seatrial._protocol.failures import what_happened
from seatrial._schema.validation import SchemaError, is_valid
from seatrial._transport.server import ResolvedServer, secrets_of

_ANSWER_KEPT = 20_000
_MOST_LEAKS = 1_000  # in one answer; masking takes a pass for each


class ToolCaller:
    def __init__(
        self,
        record: Exploration,
        runner: Runner,
        guard: Guard,
        server: ResolvedServer,
        on_attempt: Callable[[Attempt], None],
    ) -> None:
        self._record, self._runner, self._guard, self._server, self._on_attempt = (
            record,
            runner,
            guard,
            server,
            on_attempt,
        )
        self.results: list[tuple[Attempt, Json]] = []  # whole and unmasked, so they stay out of the record

    @property
    def calls_left(self) -> int:
        return self._record.max_calls - len(self._record.calls)

    def attempt(self, persona: str, proposal: Proposal) -> Attempt | None:
        """Make or block a proposed call, and record it. Gives None for one whose answer is known already."""
        if self._is_repeat(proposal):
            return None
        attempts = self._record.attempts
        if objection := self._guard.objection(proposal.tool, proposal.arguments):
            attempts.append(Attempt(persona, *proposal, "blocked", objection))
        else:
            # It is on record before it is sent, so that Ctrl-C cannot hide a call that was made.
            sent = Attempt(persona, *proposal, "no-answer", "the run ended first", fits_schema=self._fits(proposal))
            attempts.append(sent)
            result = self._runner.run(Case(proposal.tool, proposal.arguments, Purpose.PROPOSED))
            if self._runner.gone:  # it did not start again, so nothing was sent
                attempts.pop()
                raise self._runner.gone
            if result.ending is Ending.NOT_ALLOWED:
                attempts[-1] = Attempt(persona, *proposal, "blocked", f"{proposal.tool} {result.reason}")
            else:
                attempts[-1] = self._answered(sent, result)
                self.results.append((attempts[-1], result.call.result))
        self._on_attempt(attempts[-1])
        return attempts[-1]

    def _is_repeat(self, proposal: Proposal) -> bool:
        for earlier in reversed(self._record.attempts):
            if earlier.tool == proposal.tool and same_json(earlier.arguments, proposal.arguments):
                # What a second identical write does is worth knowing.
                return earlier.outcome == "blocked" or not self._writes(earlier)
            if self._writes(earlier):
                return False
        return False

    def _writes(self, attempt: Attempt) -> bool:
        return attempt.outcome != "blocked" and not is_read_only(self._record.snapshot.tools[attempt.tool])

    def _fits(self, proposal: Proposal) -> bool | None:
        try:
            return is_valid(self._record.snapshot.tools[proposal.tool].get("inputSchema"), proposal.arguments)
        except SchemaError:
            return None

    def _answered(self, sent: Attempt, result: Result) -> Attempt:
        call = result.call
        leaks = set(leaks_in([call.result, call.error])) - set(self._server.known_secrets)
        self._server.known_secrets.extend(sorted(leaks)[:_MOST_LEAKS])
        outcome, answer = _outcome(result, secrets_of(self._server))
        code = (call.error or {}).get("code")
        return sent._replace(
            outcome=outcome,
            answer=shorten(answer, _ANSWER_KEPT) if len(leaks) <= _MOST_LEAKS else "(withheld: it is full of secrets)",
            size=len(answer),
            seconds=round(call.seconds, 3) if call.answered else None,
            error_code=code if type(code) is int else None,
        )


def _outcome(result: Result, secrets: Secrets) -> tuple[CallStatus, str]:
    """The result in the words of the exploration's record, and the text to show the model."""
    if not result.call.answered:
        return "no-answer", secrets.mask(result.complaint)
    if result.ending in (Ending.RPC_ERROR, Ending.NEEDS_INPUT):
        return "protocol-error", secrets.mask(result.complaint)
    if not isinstance(result.reply, dict):
        return "protocol-error", secrets.mask(what_happened(result.call))
    return "ok" if result.claims_success else "tool-error", _shown(secrets.mask_json(result.reply))


def _shown(result: Json) -> str:
    """What an agent's model would be given: the text, or else the structured content, and a mark for each image."""
    content = result.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    structured = result.get("structuredContent")
    text = text_of(result) or ("" if structured is None else one_line(structured))
    marks = [_mark(block) for block in blocks if block.get("type") != "text"]
    return "\n".join(part for part in (text, *marks) if part)


def _mark(block: Json) -> str:
    inner = block["resource"] if isinstance(block.get("resource"), dict) else block
    words = " ".join(str(word) for word in (block.get("type"), inner.get("uri"), inner.get("mimeType")) if word)
    return f"[{words}] {inner.get('text', '')}".rstrip()
