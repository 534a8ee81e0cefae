"""The `seatrial call` command that repeats a finding's witness."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from seatrial._core.findings import Finding
from seatrial._core.report import RunReport
from seatrial._core.text import visible
from seatrial._report.escaping import inert, without_markers

_LONGEST = 1_000
# Elsewhere a witness is an answer, or a series of calls.
_WITNESS_IS_ARGUMENTS = ("input.", "tool.", "errors.", "wire.", "results.", "contract.input")
# These have one call that goes wrong. The other `response` rules compare calls, or need one that `call` cannot make.
_RESPONSES_TO_ONE_CALL = """
    always-fails crash cut-short error-as-success hang internal-error invalid-accepted limit-ignored listed-not-found
    now-fails optional-required parameter-refused stack-trace value-refused
"""


def with_repeats(report: RunReport, server_words: Callable[[str], Sequence[str]]) -> RunReport:
    """The report, with the commands. `server_words` gives the words that name the server of a finding's `target`."""
    findings = tuple(
        replace(found, repeat=_command(found, server_words(found.target))) if _is_a_call(found) else found
        for found in report.findings
    )
    return replace(report, findings=findings)


def _is_a_call(found: Finding) -> bool:
    is_one_response = found.rule.removeprefix("response.") in _RESPONSES_TO_ONE_CALL.split()
    has_arguments = is_one_response or found.rule.startswith(_WITNESS_IS_ARGUMENTS)
    return found.kind == "tool" and isinstance(found.witness, dict) and has_arguments


def _command(found: Finding, server_words: Sequence[str]) -> str:
    """One line that is safe to paste, or nothing. A server chose the tool's name, and may have chosen the values."""
    if not re.fullmatch(r"\w[\w./:@ -]*", found.name):
        return ""
    # Without these, single quotes mean the same in sh, fish and PowerShell, and no report has a reason to alter it.
    arguments = re.sub(r"\\\\|['#<`]", lambda match: f"\\u{ord(match[0][0]):04x}", json.dumps(found.witness))
    line = shlex.join(
        ["seatrial", "call", found.name, *(("--args", arguments) if found.witness else ()), *server_words]
    )
    return line if len(line) <= _LONGEST and line == without_markers(inert(visible(line))) else ""
