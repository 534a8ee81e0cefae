"""Telling our options from the server's, when its command is given without `--`."""

from collections.abc import Collection, Mapping

from seatrial._cli import console
from seatrial._core.errors import UsageError
from seatrial._transport.server import is_url

# The long options that each command of version 0.1 takes from among the server's words. These lists never grow: a
# command line that passes --sandbox or --verbose to its server must go on doing so when we gain an option of that name.
_TAKEN_BY_ALL = "help config cwd env header mcp-config protocol server timeout trace transport url"
_JUDGING = "fail-on fail-on-severity min-severity policy format json output report"
_TAKEN_BY = {
    "vet": "call client format idle jobs json no-calls output probe report shard snapshot strict",
    "init": "force format from preset yes",
    "check": f"{_JUDGING} against against-server baseline call fail-on-drift fail-on-low-confidence jobs no-probe "
    "probe rate shard strict webhook",
    "baseline compare": f"{_JUDGING} baseline fail-on-drift",
    "baseline save": "baseline call force format jobs no-probe probe rate shard",
    "baseline show": "baseline format schema tool",
    "snapshot": "format output",
    "discover": "format schema snapshot tool",
    "docs": "call check format output probe rate snapshot",
    "golden compare": f"{_JUDGING} dir fail-on-drift tool update",
    "golden delete": "all args dir format tool",
    "golden list": "dir format tool",
    "golden save": "allow allowed-drift args description dir format mask mask-timestamps mask-uuids mode "
    "no-mask-timestamps no-mask-uuids no-normalize-timestamps no-normalize-uuids tool",
    "contract generate": "contract force format output tool",
    "contract validate": f"{_JUDGING} call contract fail-on-violation mode",
    "explore": "allow-host allow-path call format json max-calls max-tokens model model-timeout no-selection only "
    "output persona provider rate save-scenarios selection skip",
    "watch": f"{_JUDGING} baseline debounce ignore no-probe on-drift path probe watch-paths webhook",
    "auth login": "client-id no-browser redirect-uri scope",
    "auth logout": "",
}


def split_bare(command: str, takes_value: Mapping[str, bool], args: list[str]) -> tuple[list[str], list[str]]:
    """Split the arguments of `command` into ours and the server's. `takes_value` has each of its options.

    From the first bare word on, only long options can be ours, as in `python -m server --timeout 5`.
    """
    taken = set(takes_value)
    if command in _TAKEN_BY:
        taken = {f"--{name}" for name in f"{_TAKEN_BY_ALL} {_TAKEN_BY[command]}".split()}
    ours: list[str] = []
    words: list[str] = []
    remaining = iter(args)
    for arg in remaining:
        name = arg.partition("=")[0]
        is_complete = len(words) == 1 and (" " in words[0] or is_url(words[0]) or words[0].endswith(".json"))
        if arg.startswith("-") and (not words or is_complete or (arg.startswith("--") and name in taken)):
            ours.append(arg)
            if takes_value.get(arg) and (value := next(remaining, None)) is not None:
                ours.append(value)
            continue
        if arg.startswith("--"):
            _refuse_near_miss(name, taken)
            if name in takes_value:
                console.warn(
                    f"{name} goes to the server, since it follows the server's command. If it is meant for seatrial, "
                    "put it first. If not, put -- before the command."
                )
        words.append(arg)
    return ours, words


def _refuse_near_miss(name: str, known: Collection[str]) -> None:
    """Refuse a mistyped option of ours, which would otherwise be handed to the server in silence."""
    import difflib

    if close := difflib.get_close_matches(name, known, n=1, cutoff=0.85):
        hint = f"Did you mean {close[0]}? If it is meant for the server, put the server's command after --."
        raise UsageError(f"there is no option {name}", hint=hint)
