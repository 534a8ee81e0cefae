"""Asking the model one question: with secrets masked, within the budget, and again if the reply is of no use."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable
from itertools import islice
from typing import TypeVar

from seatrial._core.json_values import Json, one_line, parse_json
from seatrial._core.secrets import Secrets
from seatrial._explore.adapters import Question, Reply
from seatrial._explore.endpoint import Endpoint, PromptTooLongError
from seatrial._explore.record import Exploration, Problem, Turn

T = TypeVar("T")

_BYTES_A_TOKEN = 3  # JSON packs worse than prose, and guessing high keeps the run inside its budget
_SHORTEST_REPLY = 64
_MOST_FAILURES = 3  # questions in a row with no usable reply
_MOST_OPENINGS = 20


class OutOfTokensError(Exception):
    """The next question would not fit the budget."""


class NoUsableReplyError(Exception):
    """Several questions in a row got no usable reply, so more of their kind would only cost tokens."""


class Model:
    def __init__(
        self, endpoint: Endpoint, record: Exploration, secrets: Callable[[], Secrets], *, reply_tokens: int
    ) -> None:
        self._endpoint, self._record, self._secrets, self._reply_tokens = endpoint, record, secrets, reply_tokens
        self._share = 1.0
        self._failures = 0

    def begin(self, share: float) -> None:
        """Start a new kind of question. It is asked until this share of all tokens is spent."""
        self._share, self._failures = share, 0

    def ask(self, question: Question, read: Callable[[Json], T | None]) -> T | None:
        """What `read` makes of the reply's JSON. None if neither the reply nor a second one will do."""
        answer, problem = self._try(question, read)
        if problem in (Problem.TRUNCATED, Problem.MALFORMED):
            reminder = f"Your last reply {problem}. Give only the JSON object, and keep it short."
            answer, problem = self._try(question._replace(prompt=f"{question.prompt}\n{reminder}"), read)
        self._failures = self._failures + 1 if problem else 0
        if self._failures >= _MOST_FAILURES:
            raise NoUsableReplyError(f"{_MOST_FAILURES} questions in a row got no usable reply, and the last {problem}")
        return answer

    def _try(self, question: Question, read: Callable[[Json], T | None]) -> tuple[T | None, Problem | None]:
        record, secrets = self._record, self._secrets()
        # This is the only way to a provider, so it is the one place that must mask.
        system, prompt = (_encodable(secrets.mask(text)) for text in (question.system, question.prompt))
        question = Question(question.name, system, prompt, secrets.mask_contract(question.schema))
        estimate = _tokens_in(system + prompt + one_line(question.schema))
        room = min(self._reply_tokens, record.max_tokens - record.tokens - estimate)
        if record.tokens >= self._share * record.max_tokens or room < min(_SHORTEST_REPLY, self._reply_tokens):
            raise OutOfTokensError
        try:
            reply = self._endpoint.complete(question, room)
        except PromptTooLongError as error:
            record.note(f"A question was left out, as it does not fit the model's context: {error.message}")
            return None, Problem.UNSENT
        value = secrets.mask_contract(json_in(reply.text))
        if isinstance(value, dict) and value.get("name") == question.name:  # a call of our tool, written out as text
            value = value.get("arguments")
        answer = read(value) if reply.ending == "complete" else None
        problem = {"truncated": Problem.TRUNCATED, "refused": Problem.REFUSED, "complete": Problem.MALFORMED}[
            reply.ending
        ]
        self._count(question, reply, estimate, problem if answer is None else None)
        return answer, problem if answer is None else None

    def _count(self, question: Question, reply: Reply, estimate: int, problem: Problem | None) -> None:
        tokens = reply.input_tokens or estimate, reply.output_tokens or _tokens_in(reply.text)
        is_estimate = not reply.input_tokens or reply.output_tokens is None
        turn = Turn(question.name, question.system, question.prompt, reply.text, problem, *tokens, is_estimate)
        self._record.turns.append(turn)
        for note in self._endpoint.notes:
            self._record.note(note)
        # Ollama drops what does not fit its context, and only the count gives that away.
        if 1_000 < tokens[0] < _tokens_in(question.system + question.prompt) / 2:
            self._record.note(
                "The provider counted far fewer tokens than were sent, so it may be cutting prompts short. "
                "For Ollama, raise OLLAMA_CONTEXT_LENGTH."
            )


def _encodable(text: str) -> str:
    """The text with lone surrogates escaped, since providers refuse a whole request for one."""
    return text.encode("utf-8", "backslashreplace").decode()


def _tokens_in(text: str) -> int:
    return len(text.encode("utf-8", "replace")) // _BYTES_A_TOKEN


def json_in(text: str) -> Json:
    """The first object or list in a reply, whatever thoughts, prose or fences surround it; else None."""
    text = text if text.lstrip().startswith(("{", "[")) else text.rpartition("</think>")[2]
    for opening in islice(re.finditer(r'\{|\[(?=\s*[{"])', text), _MOST_OPENINGS):
        with contextlib.suppress(ValueError, RecursionError):
            _, end = json.JSONDecoder().raw_decode(text, opening.start())
            value = parse_json(text[opening.start() : end])
            json.dumps(value, allow_nan=False)  # 1e999 parses, but could not be sent on
            return value
    return None
