"""Running a check at the start, and again whenever the files have changed and come to rest."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from seatrial._core.errors import FileError, SeatrialError
from seatrial._core.files import relative_path
from seatrial._core.report import Report
from seatrial._integrations.watch_config import WatchConfig, WatchDiffEvent
from seatrial._report.mcpdiff import timestamp
from seatrial._transport.processes import Popen
from seatrial._transport.server import split_command

_STEP_MS = 50
_FILE_CLOCK_LAG = 0.02  # seconds by which a file's time may trail the clock
_MOST_SELF_TRIGGERED = 3  # checks in a row whose only changes came while they ran


def watch_cycles(
    config: WatchConfig,
    check: Callable[[], Report],
    outputs: Collection[Path],
    on_self_written: Callable[[list[str]], None],
) -> Iterator[WatchDiffEvent]:
    """Yield an event for each check, without end. `outputs` are files that a cycle writes, which start no other.

    `on_self_written` is told of further files that turn out to be written by the runs themselves.
    """
    changes = _Changes(config, outputs, on_self_written)
    paths: list[str] = []
    for cycle in itertools.count(1):
        began, at = time.time(), timestamp()
        report, failure = None, None
        try:
            report = check()
        except SeatrialError as error:
            failure = str(error)
        elapsed = round((time.time() - began) * 1000)
        yield WatchDiffEvent(
            cycle=cycle, timestamp=at, trigger_paths=paths, duration_ms=elapsed, report=report, error=failure
        )
        ended = time.time()
        gc.collect()  # a check leaves cycles behind, and the command sets the collector to run seldom
        paths = changes.wait(last_run=(began, ended))


def is_ignored(relative: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches the path or a folder above it, from any depth down."""
    parts = relative.split("/")
    spans = {"/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)}
    cores = [pattern.removeprefix("./").removeprefix("**/").removesuffix("/**").strip("/") for pattern in patterns]
    # Without a slash a pattern is about one name, so its `*` must not reach across folders.
    return any(fnmatchcase(span, core) for core in cores for span in spans if "/" in core or "/" not in span)


class DriftHook:
    """The --on-drift command. A file that it writes starts a check, but does not run it again for the same drift."""

    def __init__(self, command: str, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._command = command
        self._last_findings: list[str] = []
        self._last_run = (0.0, 0.0)

    def run(self, report: Report, code: int, changed: Sequence[str]) -> None:
        findings = [found.id for found in report.findings]
        if changed and findings == self._last_findings and all(self._wrote(path) for path in changed):
            return
        began = time.time()
        self._start(code)
        self._last_findings, self._last_run = findings, (began, time.time())

    def _wrote(self, path: str) -> bool:
        return os.path.exists(path) and _modified_within(path, *self._last_run)

    def _start(self, code: int) -> None:
        env = {**os.environ, "SEATRIAL_EXIT_CODE": str(code)}
        try:
            hook = Popen(split_command(self._command), env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        except (OSError, ValueError, IndexError, SeatrialError) as error:
            self._warn(f"cannot run the --on-drift command: {getattr(error, 'strerror', error)}")
            return
        try:
            if hook.wait():
                self._warn(f"the --on-drift command exited with code {hook.returncode}")
        finally:
            hook.kill()


class _Changes:
    """The changes to the watched files, without those that the checks make themselves."""

    def __init__(
        self, config: WatchConfig, outputs: Collection[Path], on_self_written: Callable[[list[str]], None]
    ) -> None:
        import watchfiles

        self._config = config
        self._roots = [Path(path).resolve() for path in config.watch_paths]
        self._outputs = {path.resolve() for path in outputs}
        self._logs = list(_redirected_streams())
        self._on_self_written = on_self_written
        self._self_written: set[str] = set()
        self._self_triggered = 0
        for given, root in zip(config.watch_paths, self._roots, strict=True):
            if not root.exists():
                raise FileError(f"cannot watch {given}: it does not exist", hint="Check --path or watch.paths.")
        # A file is watched through its folder, since editors save by replacing it.
        self._batches = watchfiles.watch(
            *{root if root.is_dir() else root.parent for root in self._roots},
            watch_filter=lambda change, path: self._matters(Path(path), is_new=change == watchfiles.Change.added),
            step=_STEP_MS,
            rust_timeout=_STEP_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        self._next_batch()  # starts the watcher, so that no edit during the first check is missed

    def wait(self, last_run: tuple[float, float]) -> list[str]:
        """The paths that changed, once none has for the debounce time."""
        while True:
            paths = self._settled()
            in_run = {path for path in paths if _modified_within(path, *last_run)}
            paths -= {path for path in in_run if _without_numbers(path) in self._self_written}
            if not paths:
                continue
            self._self_triggered = self._self_triggered + 1 if paths <= in_run else 0
            if self._self_triggered < _MOST_SELF_TRIGGERED:
                return sorted(map(relative_path, paths))
            self._self_triggered = 0
            self._self_written.update(map(_without_numbers, paths))
            self._on_self_written(sorted(map(relative_path, paths)))

    def _settled(self) -> set[str]:
        paths: set[str] = set()
        last_change = time.perf_counter()
        while not paths or (time.perf_counter() - last_change) * 1000 < self._config.debounce_ms:
            if batch := self._next_batch():
                paths |= batch
                last_change = time.perf_counter()
        return paths

    def _next_batch(self) -> set[str]:
        try:
            return {path for _, path in next(self._batches)}
        except (OSError, RuntimeError) as error:
            raise FileError(f"cannot watch the files: {error}", hint="Name fewer of them with --path.") from None

    def _matters(self, path: Path, *, is_new: bool) -> bool:
        if path in self._outputs or not any(self._is_watched(path, root) for root in self._roots):
            return False
        try:
            if path.is_dir():  # one that is moved into place brings no event for its files
                files = path.iterdir() if is_new and not path.is_symlink() else ()
                return any(self._matters(file, is_new=True) for file in files)
            return not any(os.path.samestat(path.stat(), log) for log in self._logs)
        except OSError:  # it is gone
            return True

    def _is_watched(self, path: Path, root: Path) -> bool:
        if not path.is_relative_to(root):
            return False
        relative = path.relative_to(root)
        return (
            path == root
            or not (
                is_ignored(relative.as_posix(), self._config.ignore_patterns)
                # A Python environment may have any name.
                or any(os.path.exists(root / folder / "pyvenv.cfg") for folder in relative.parents[:-1])
            )
        )


def _redirected_streams() -> Iterator[os.stat_result]:
    """The files behind stdout and stderr. Under `watch > watch.log`, the log is one of our outputs."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            yield os.fstat(descriptor)


def _modified_within(path: str, start: float, end: float) -> bool:
    try:
        return start - _FILE_CLOCK_LAG <= os.path.getmtime(path) <= end
    except OSError:
        return True


def _without_numbers(path: str) -> str:
    """The path with each number as `#`, since a log's name often holds a time or a process id."""
    return re.sub(r"\d+", "#", path)
