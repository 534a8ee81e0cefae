"""What `watch` looks at, and what each of its cycles gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seatrial._core.errors import UsageError
from seatrial._core.findings import Severity, severity_named
from seatrial._core.report import Report

DEFAULT_WATCH_IGNORE_PATTERNS = (
    "**/node_modules/**",
    "**/.git/**",
    "**/dist/**",
    "**/*.mcpc.json",
    "**/__pycache__/**",
    "**/*.pyc",
    "**/.*_cache/**",
    "**/.hypothesis/**",
    "**/.tox/**",
    "**/.venv*/**",
    "**/venv/**",
    "**/*.egg-info/**",
    "**/.seatrial/**",
    "**/.*.tmp",
    "**/.*.sw?",
    "**/*~",
)
_DEBOUNCE_MS = 500


@dataclass(frozen=True, kw_only=True)
class WatchConfig:
    debounce_ms: int = _DEBOUNCE_MS
    watch_paths: Sequence[str] = field(default_factory=lambda: ["."])
    ignore_patterns: Sequence[str] = DEFAULT_WATCH_IGNORE_PATTERNS
    min_severity: Severity = Severity.INFO
    fail_on: Severity = Severity.BREAKING


@dataclass(frozen=True, kw_only=True)
class WatchDiffEvent:
    """One cycle: a report, or the error that kept it from one."""

    cycle: int
    timestamp: str
    trigger_paths: Sequence[str]
    duration_ms: int
    report: Report | None = None
    error: str | None = None


def create_watch_config(
    *,
    debounce_ms: int = _DEBOUNCE_MS,
    watch_paths: Sequence[str] = (".",),
    ignore_patterns: Sequence[str] = DEFAULT_WATCH_IGNORE_PATTERNS,
    min_severity: str = "info",
    fail_on: str = "breaking",
) -> WatchConfig:
    """A checked WatchConfig, with defaults for whatever is left out."""
    if debounce_ms < 0:
        raise UsageError("the debounce cannot be negative", hint=f"Give milliseconds; the default is {_DEBOUNCE_MS}.")
    if isinstance(watch_paths, str) or isinstance(ignore_patterns, str):
        raise UsageError("watch_paths and ignore_patterns are lists", hint='Write one entry as ["src"].')
    return WatchConfig(
        debounce_ms=debounce_ms,
        watch_paths=list(watch_paths),
        ignore_patterns=ignore_patterns,
        min_severity=severity_named(min_severity),
        fail_on=severity_named(fail_on),
    )


class WatchSettings(NamedTuple):
    """The `watch` section of seatrial.yaml."""

    paths: tuple[str, ...] = (".",)
    ignore: tuple[str, ...] = ()  # beside the defaults
    debounce_ms: int = _DEBOUNCE_MS
    on_drift: str | None = None

    def validate(self) -> None:
        create_watch_config(debounce_ms=self.debounce_ms)
