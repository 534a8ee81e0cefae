"""What the rules for answers read, and how they quote it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from seatrial._behaviour.probe.leaks import Leak
from seatrial._behaviour.probe.observation import Observation
from seatrial._calls.answers import text_of
from seatrial._calls.folders import Folders
from seatrial._calls.model import Case, Result
from seatrial._calls.names import words_of
from seatrial._core.json_values import ABSENT, one_line
from seatrial._core.rules import Evidence
from seatrial._core.text import shorten, visible
from seatrial._protocol.failures import evidence_for

_STDERR_LINES = 8


def call_text(case: Case) -> str:
    """A call as a person would write it down."""
    if case.kind in ("resource", "template"):
        return str(case.request()[1]["uri"])
    return f"{case.name} {'with no arguments member' if case.bare else shorten(one_line(case.arguments), 300)}"


@dataclass(frozen=True)
class Replies:
    """One subject's results, and what is needed to quote them."""

    seen: Observation
    folders: Folders
    leaks: list[Leak]
    tools: Collection[str]  # the names of all that the server lists

    @cached_property
    def distinct(self) -> dict[str, Result]:
        """The first result with each reply, by the reply's JSON."""
        found: dict[str, Result] = {}
        for result in self.seen.results:
            if result.call.answered:
                found.setdefault(one_line(result.reply), result)
        return found

    def fault(self, message: str, evidence: str, case: Case | None = None) -> Evidence:
        """`case` is the one call that shows the fault, if there is one."""
        subject = self.seen.subject
        witness = case.arguments if case and case.kind == "tool" and not case.bare else ABSENT
        return Evidence(message, subject.kind, subject.name, witness=witness, evidence=evidence)

    def proven(self, message: str, *results: Result, key: str = "", listed_by: Case | None = None) -> Evidence:
        """A fault that these calls show, of which the last is the one that goes wrong."""
        lines = [f"listed by: {self.line(call_text(listed_by))}"] if listed_by else []
        for result in results:
            shown = (text_of(result.reply) or one_line(result.reply)) if result.succeeded else result.complaint
            outcome = "works" if result.succeeded else "fails"
            lines += (f"{outcome}: {self.line(call_text(result.case))}", f"  {self.line(' '.join(shown.split()), 200)}")
        found = self.fault(message, "\n".join((*lines, *self.stderr(results[-1]))))
        return found._replace(key=key, witness=results[-1].case.arguments, calls=tuple(one.case for one in results))

    def exchange(self, result: Result, received: str = "") -> str:
        """What was sent, and what came back or was left behind."""
        call = result.call
        answer = f"received: {self.line(received or one_line(result.reply))}" if call.answered else evidence_for(call)
        return "\n".join(filter(None, (self.sent(result.case), answer)))

    def stderr(self, result: Result) -> list[str]:
        """The end of what the server wrote during a call that went wrong inside it."""
        # A traceback may follow its reply, so a repeat often has more of it.
        written = max((one.stderr for one in self.seen.by_call[result.case.key]), key=len)
        lines = (
            [line.strip() for line in written.splitlines() if line.strip()]
            if result.failed and result.said.is_defect
            else []
        )
        return [f"stderr: {self.line(line)}" for line in lines[-_STDERR_LINES:]]

    def sent(self, case: Case) -> str:
        return f"sent: {self.line(one_line(case.arguments))}"

    def line(self, text: str, limit: int = 300) -> str:
        return visible(shorten(self.folders.masked(text), limit))

    def names_another_tool(self, result: Result) -> bool:
        """Whether an error sends the caller to another tool first."""
        others = (name for name in self.tools if name != result.case.name and len(words_of(name)) > 1)
        return any(name in result.said.text for name in others) or bool(re.search(r"\bfirst\W*$", result.said.text))

    def quoted(self, result: Result) -> str:
        """The start of what a failed call said."""
        return f'"{self.line(" ".join(result.said.text.split()) or result.said.whole, 120)}"'
