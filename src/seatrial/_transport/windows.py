"""Starting a process on Windows, which has other rules for finding a program and no process groups to end."""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
import weakref
from collections.abc import Mapping, Sequence
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

_BATCH_SUFFIXES = (".bat", ".cmd")
_PROGRAM_SUFFIXES = (".com", ".exe", *_BATCH_SUFFIXES)
_MOST_MEMBERS = 4096

# From winbase.h and winnt.h.
_CREATE_SUSPENDED = 0x4
_QUERY_LIMITED_INFORMATION = 0x1000
_PROCESS_ID_LIST, _EXTENDED_LIMITS = 3, 9
_SILENT_BREAKAWAY_OK, _KILL_ON_JOB_CLOSE = 0x1000, 0x2000

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priorities", wintypes.DWORD * 2),
    )


class _Limits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))


class _ProcessIds(ctypes.Structure):
    _fields_ = (("assigned", wintypes.DWORD), ("listed", wintypes.DWORD), ("ids", ctypes.c_size_t * _MOST_MEMBERS))


class JobProcess(subprocess.Popen[bytes]):
    """A process in a job object, so that Windows ends it when we end, even if we are killed.

    With `start_new_session`, the job also holds all that the process starts, and Ctrl-C does not reach them.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: str | None = None,
        start_new_session: bool = False,
        **options: Any,
    ) -> None:
        self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        weakref.finalize(self, _kernel.CloseHandle, self._job).atexit = False
        limits = _Limits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE | (0 if start_new_session else _SILENT_BREAKAWAY_OK)))
        _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        # A given `Path` replaces the inherited `PATH`.
        variables = dict({name.upper(): (name, value) for name, value in env.items()}.values())
        path = next((value for name, value in variables.items() if name.upper() == "PATH"), "")
        # Suspended, so that it starts nothing before it is in the job.
        flags = _CREATE_SUSPENDED | (subprocess.CREATE_NEW_PROCESS_GROUP if start_new_session else 0)
        line = _command_line(_find_program(argv[0], path, cwd), argv[1:])
        super().__init__(line, env=variables, cwd=cwd, creationflags=flags, **options)
        handle = wintypes.HANDLE(self._handle)  # type: ignore[attr-defined]
        _kernel.AssignProcessToJobObject(self._job, handle)
        ctypes.WinDLL("ntdll").NtResumeProcess(handle)

    def descendants(self) -> list[int]:
        """The other living processes in the job, even those whose parent has gone."""
        members = _ProcessIds()
        _kernel.QueryInformationJobObject(
            self._job, _PROCESS_ID_LIST, ctypes.byref(members), ctypes.sizeof(members), None
        )
        # Windows itself starts a conhost for a process that inherits no console.
        return [pid for pid in members.ids[: members.listed] if pid != self.pid and _program_of(pid) != "conhost.exe"]


def _program_of(pid: int) -> str:
    process = wintypes.HANDLE(_kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid))
    path = ctypes.create_unicode_buffer(wintypes.MAX_PATH)
    _kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(wintypes.DWORD(len(path))))
    _kernel.CloseHandle(process)
    return os.path.basename(path.value).lower()


def _find_program(command: str, path: str, cwd: str | None) -> str:
    """Where a shell in `cwd` would find it. Windows by itself looks from our folder, and misses npx.cmd."""
    suffixes = ("",) if command.lower().endswith(_PROGRAM_SUFFIXES) else _PROGRAM_SUFFIXES
    is_bare = not os.path.dirname(command)
    for folder in ("", *(path.split(os.pathsep) if is_bare else ())):
        for suffix in suffixes:
            if os.path.isfile(program := os.path.join(cwd or "", folder.strip('"'), command + suffix)):
                return os.path.abspath(program)
    return command if is_bare else os.path.abspath(os.path.join(cwd or "", command))


def _command_line(program: str, args: Sequence[str]) -> str:
    if not (program.lower().endswith(_BATCH_SUFFIXES) and os.path.isfile(program)):
        return subprocess.list2cmdline([program, *args])
    shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return f'{shell} /d /v:off /s /c "{" ".join(map(_quoted_for_batch, (program, *args)))}"'


def _quoted_for_batch(word: str) -> str:
    """A word for cmd.exe, which would take a URL's bare & as the start of another command."""
    if re.search(r"[\r\n]", word):
        raise ValueError("a batch file cannot be given an argument with a line break")
    if re.fullmatch(r"[\w@+./:\\-]+", word):
        return word
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
