"""What `watch` looks at, and what each of its cycles gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from seatrial._config.integrations import DEBOUNCE_MS, WatchSettings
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


@dataclass(frozen=True, kw_only=True)
class WatchConfig:
    debounce_ms: int = DEBOUNCE_MS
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
    debounce_ms: int = DEBOUNCE_MS,
    watch_paths: Sequence[str] = (".",),
    ignore_patterns: Sequence[str] = DEFAULT_WATCH_IGNORE_PATTERNS,
    min_severity: str = "info",
    fail_on: str = "breaking",
) -> WatchConfig:
    """A checked WatchConfig, with defaults for whatever is left out."""
    WatchSettings(debounce_ms=debounce_ms).validate()
    if isinstance(watch_paths, str) or isinstance(ignore_patterns, str):
        raise UsageError("watch_paths and ignore_patterns are lists", hint='Write one entry as ["src"].')
    return WatchConfig(
        debounce_ms=debounce_ms,
        watch_paths=list(watch_paths),
        ignore_patterns=ignore_patterns,
        min_severity=severity_named(min_severity),
        fail_on=severity_named(fail_on),
    )
