"""The rules for the calls that a contract lists."""

from seatrial._core.findings import Severity
from seatrial._core.rules import register

ASSERTION = register(
    "contract.assertion",
    Severity.BREAKING,
    why="A call in the contract gave an error, or an answer that its assertions rule out.",
    fix="Restore it on the server, or change the consumer and then its contract.",
)
NOT_RUN = register(
    "contract.not-run",
    Severity.BREAKING,
    why="A call in the contract could not be made or got no answer, so its assertions prove nothing.",
    fix="Fix the cause, or take the call out of the contract.",
)
