"""What the trials saw, and what they left out and why."""

from __future__ import annotations

from typing import NamedTuple

from seatrial._calls.model import Purpose
from seatrial._core.text import count, duration, listing, visible
from seatrial._health.checks import process_skips
from seatrial._health.trials.environment import why_not_moved
from seatrial._health.trials.plan import Trials


class Summary(NamedTuple):
    seen: dict[str, str]  # by family
    skipped: dict[str, str]
    notes: list[str]


def summarise(trials: Trials) -> Summary:
    pool, tools, (first, current, *_) = trials.pool, trials.tools, trials.logs
    summary = seen, skipped, notes = Summary({}, {}, [])
    if first.stop_reason:
        skipped["errors"] = skipped["results"] = first.stop_reason
    elif pool.options.no_calls:
        skipped["errors"] = "tool calls skipped: --no-calls"
    else:
        seen["errors"] = _errors_seen(trials)
    if stop_reason := first.stop_reason or current.stop_reason:
        skipped["wire"] = stop_reason
    else:
        requests = sum(len(connection.calls) for connection in pool.connector.connections)
        seen["wire"] = f"{count(requests, 'request')} in every form, and a quiet spell of {duration(pool.options.idle)}"
    if tools.working:
        seen["results"] = f"{count(len(tools.working), 'tool')} called with valid arguments"
        skipped.pop("results", None)
    elif not first.stop_reason:
        skipped["results"] = _why_no_results(trials)
    if not (pool.is_stdio or trials.http_tried):
        skipped["http"] = "its trials could not run"
    elif not pool.is_stdio:
        seen["http"] = f"{pool.connector.transport_name}, with a second client beside the first"
    elif trials.exit:
        seen["shutdown"] = trials.exit
    else:
        skipped["shutdown"] = first.stop_reason
    skipped |= process_skips(pool.server)
    notes += [
        f"Some trials did not run: {why}." for why in dict.fromkeys(log.stop_reason for log in trials.logs) if why
    ]
    # A note stays in the report when findings take the place of the check's summary.
    if pool.options.no_calls:
        notes.append("No tool was called: --no-calls skipped the unknown-tool and invalid-arguments trials.")
    elif tools.no_invalid_call:
        notes.append(f"The invalid-arguments trial was skipped, since {tools.no_invalid_call}.")
    if pool.is_in_process:
        notes.append(
            "The server ran in this process, so it was not tried in another folder or environment, or twice at once."
        )
    elif pool.is_stdio and pool.server.cwd is None and (reason := why_not_moved(pool.server)):
        notes.append(f"The server was not tried in another folder, since {visible(reason)}.")
    return summary


def _errors_seen(trials: Trials) -> str:
    refused = ["an unknown method"]
    if any(case.purpose is Purpose.UNKNOWN for case in trials.tools.refused):
        refused.append("an unknown tool")
    if names := list(dict.fromkeys(case.name for case in trials.tools.refused if case.purpose is Purpose.INVALID)):
        refused.append(visible(f"invalid arguments to {names[0] if len(names) == 1 else count(len(names), 'tool')}"))
    left_out = "; invalid arguments skipped" if trials.tools.no_invalid_call else ""
    return f"refuses {listing(refused)}{left_out}"


def _why_no_results(trials: Trials) -> str:
    options = trials.pool.options
    if options.no_calls:
        return "--no-calls"
    if not options.probe:
        return "valid calls need --probe"
    return "every valid call failed" if trials.tools.valid else "no tool that may be called gave a result"
