"""The ways in which a server can break a consumer's contract."""

from seatrial._core.findings import Severity
from seatrial._core.rules import register

_UPDATE = "Restore it on the server, or change the consumer and then its contract."

MISSING = register(
    "contract.missing",
    Severity.BREAKING,
    why="The consumer uses a tool, prompt or resource that the server does not offer under that name.",
    fix=_UPDATE,
)
INPUT = register(
    "contract.input",
    Severity.BREAKING,
    why="The server refuses, or ignores, arguments that the consumer sends.",
    fix="Accept them on the server, or change the consumer and then its contract.",
)
OUTPUT = register(
    "contract.output",
    Severity.BREAKING,
    why="The server's output schema allows a result that the consumer cannot read.",
    fix=_UPDATE,
)
ASSERTION = register(
    "contract.assertion",
    Severity.BREAKING,
    why="A call in the contract gave an error, or an answer that its assertions rule out.",
    fix=_UPDATE,
)
NOT_RUN = register(
    "contract.not-run",
    Severity.BREAKING,
    why="A call in the contract could not be made or got no answer, so its assertions prove nothing.",
    fix="Fix the cause, or take the call out of the contract.",
)
VERSION = register(
    "contract.version",
    Severity.BREAKING,
    why="The server is older than the contract's minVersion, or has no version to compare with it.",
    fix="Upgrade the server, or lower minVersion.",
)
CHANGED = register(
    "contract.changed",
    Severity.WARNING,
    why="Every call is still valid, but a format, a MIME type or an optional part that the consumer uses has changed.",
    fix="Check that the consumer copes, and update its contract.",
)
UNDECIDED = register(
    "contract.undecided",
    Severity.WARNING,
    why="It could be neither proved nor refuted that the server's schema fits the consumer's.",
    fix="Compare the two schemas yourself, or simplify the one in the contract.",
)
UNLISTED = register(
    "contract.unlisted",
    Severity.BREAKING,
    why="Under --policy strict, the contract lists all the tools and prompts that the server may offer.",
    fix="Review it, and add it to the contract.",
)
