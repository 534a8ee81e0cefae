"""Which folders are copy-on-write in the sandbox, and the mounts that make them so."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from seatrial._transport.server import Server

_REPLACED = ("/proc", "/dev", "/sys")
# Thousands of mounts and folders, of use only with a daemon that the sandbox cannot reach.
_CONTAINER_STORES = ("/var/lib/docker", "/var/lib/containers", "/var/lib/kubelet", "/run/docker", "/run/containerd")
# Kinds of file system that hold no live socket. Several of them cannot lie under an overlay.
_WITHOUT_SOCKETS = re.compile(r"squashfs|erofs|iso9660|udf|vfat|msdos|exfat|ntfs3?|cifs|smb3|fuse\.(snap|squash)fuse")
_WITHOUT_FILES = re.compile(r"autofs|nsfs|proc|sysfs|dev\w+|cgroup2?|mqueue|rpc_pipefs|fuse\.(portal|gvfsd-fuse|lxcfs)")
_LARGEST_COPY = 1_000_000


class Reason(Enum):
    """Why a folder is copy-on-write."""

    WORKING_DIRECTORY = auto()
    NAMED = auto()  # in the server's arguments or `env`
    HOLDS_NAMED = auto()  # a file in it is named there, or a path that does not exist yet
    INHERITED = auto()  # the home and temporary folders, and those that an inherited variable names
    PLANTED_IN = auto()


class Root(NamedTuple):
    path: str  # absolute, with no symlink in it
    reason: Reason


def roots_of(server: Server) -> list[Root]:
    """The server's copy-on-write folders. One may lie in another, or be listed for several reasons."""
    cwd = os.path.realpath(server.cwd or ".")
    inherited = [value for name, value in os.environ.items() if value.startswith("/") and name not in server.env]
    usual = [os.path.expanduser("~"), tempfile.gettempdir(), "/tmp", "/var/tmp"]
    given = [*server.args, *(value for name, value in server.env.items() if name != "PATH")]
    roots = [
        Root(cwd, Reason.WORKING_DIRECTORY),
        *_roots_in((piece for word in given for piece in _possible_paths(word)), cwd),
        *(Root(root.path, Reason.INHERITED) for root in _roots_in([*usual, *inherited], cwd) if root.path != "/"),
    ]
    return [root for root in dict.fromkeys(roots) if _can_be_root(root.path)]


def _possible_paths(word: str) -> list[str]:
    """The word and its pieces, for `--db=PATH`, `sqlite:///PATH?mode=rw`, a list of paths or a whole command line."""
    pieces = [word, word.partition("=")[2], word.partition("://")[2], *re.split(r"""[\s=,;:?"']+""", word)]
    return [os.path.expanduser(piece) for piece in pieces if piece.strip("/") or word == "/" == piece]


def _roots_in(words: Iterable[str], cwd: str) -> Iterator[Root]:
    for word in words:
        with contextlib.suppress(OSError, ValueError):
            path = os.path.realpath(os.path.join(cwd, word))
            if os.path.isdir(path):
                yield Root(path, Reason.NAMED)
                continue
            is_path = os.path.exists(path) or "/" in word
            is_program = "/bin/" in path and os.access(path, os.X_OK)
            # A word such as /mcp must not name the whole disk.
            if is_path and not is_program and (folder := existing_folder(path)) != "/":
                yield Root(folder, Reason.HOLDS_NAMED)


def _can_be_root(path: str) -> bool:
    return os.path.isdir(path) and (not within(path, _REPLACED) or path.startswith("/dev/shm/"))


def existing_folder(path: str) -> str:
    """The nearest folder on the real disk that the path lies in."""
    while not os.path.isdir(path := os.path.dirname(path)) or os.path.islink(path):
        pass
    return path


def within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders, or lies in one."""
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


class MountTable(dict[str, str]):
    """The kind of file system at each mount point of this machine."""

    def __init__(self) -> None:
        with open("/proc/self/mounts", "rb") as file:
            for _, point, kind, *_ in (line.split(b" ") for line in file):
                unescaped = re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), point)
                self[os.fsdecode(unescaped)] = os.fsdecode(kind)

    def kind_at(self, path: str) -> str:
        while path not in self and path != "/":
            path = os.path.dirname(path)
        return self.get(path, "")

    def has_mounts_in(self, folder: str) -> bool:
        return any(point != folder and within(point, [folder]) for point in self)


class Layers:
    """The folder that takes a sandbox's writes. Its `upper` has the layout of the whole disk."""

    def __init__(self, folder: str) -> None:
        self.upper, self.work = os.path.join(folder, "upper"), os.path.join(folder, "work")
        self.mirrored: set[str] = set()  # real folders that have a place in `upper`
        self.copied: set[str] = set()  # files that exist for the server only as long as their copy in `upper` does
        self.bound: set[str] = set()  # real files that are mounted over an empty one in `upper`
        os.mkdir(self.upper)

    def mirror(self, folder: str) -> str:
        """Make the folder's place in `upper`, with the real one's mode and times, and return it."""
        place = self.upper + folder
        if not os.path.lexists(place):
            with self.unlocked(self.mirror(os.path.dirname(folder))):
                os.mkdir(place)
            self.mirrored.add(folder)
            with contextlib.suppress(OSError):
                real = os.stat(folder)
                os.chmod(place, stat.S_IMODE(real.st_mode) | 0o500)
                os.utime(place, ns=(real.st_atime_ns, real.st_mtime_ns))
        return place

    @staticmethod
    @contextlib.contextmanager
    def unlocked(place: str) -> Iterator[None]:
        """Let us write in a folder of `upper` that mirrors a read-only one."""
        mode = stat.S_IMODE(os.stat(place).st_mode)
        os.chmod(place, mode | 0o700)
        try:
            yield
        finally:
            os.chmod(place, mode)


def mount_arguments(roots: Collection[str], writable: Collection[str], layers: Layers) -> list[str]:
    """bubblewrap's arguments for a disk that is read-only, but for the roots and the writable folders."""
    outermost = sorted(root for root in set(roots) if not within(root, {*roots, *writable} - {root}))
    mounts = _Mounts(layers, skipped={*outermost, *writable})
    arguments = list(mounts.folder("/", copy_on_write="/" in outermost))
    arguments += ["--proc", "/proc", "--dev", "/dev", "--ro-bind-try", "/sys", "/sys"]
    for root in outermost:
        if root != "/" and root not in writable:
            arguments += mounts.folder(root, copy_on_write=True)
    for folder in sorted(writable):
        arguments += ["--bind", folder, folder]
    if not within(store := os.path.dirname(layers.upper), _REPLACED):
        arguments += ["--tmpfs", store]
    return arguments if "/" in outermost else [*arguments, "--remount-ro", "/"]


class _Mounts:
    """Every folder is shown through an overlay, even a read-only one.

    A process can connect to a Unix socket on a read-only bind mount, but not to one that lies under an overlay.
    """

    def __init__(self, layers: Layers, skipped: Collection[str]) -> None:
        self._layers, self._table = layers, MountTable()
        self._skipped = {*skipped, *_REPLACED, *_CONTAINER_STORES}

    def folder(self, path: str, *, copy_on_write: bool) -> Iterator[str]:
        kind = self._table.kind_at(path)
        if _WITHOUT_FILES.fullmatch(kind) or not os.access(path, os.X_OK):
            yield from ("--dir", path)
        elif self._table.has_mounts_in(path):
            yield from self._piece_by_piece(path, copy_on_write)
        elif _WITHOUT_SOCKETS.fullmatch(kind):
            yield from ("--ro-bind", path, path)
        elif copy_on_write:
            os.makedirs(self._layers.work, exist_ok=True)
            work = tempfile.mkdtemp(dir=self._layers.work)
            yield from ("--overlay-src", path, "--overlay", self._layers.mirror(path), work, path)
        else:
            yield from ("--overlay-src", path, "--tmp-overlay", path, "--remount-ro", path)

    def _piece_by_piece(self, folder: str, copy_on_write: bool) -> Iterator[str]:
        """A folder with a mount somewhere in it, which the kernel lets only the real root lay an overlay over."""
        yield from ("--bind", self._layers.mirror(folder), folder) if copy_on_write else ("--dir", folder)
        for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else ():
            path = os.path.join(folder, name)
            if path in self._skipped or _WITHOUT_FILES.fullmatch(self._table.get(path, "")):
                continue
            with contextlib.suppress(OSError):  # it has gone meanwhile, or is not ours to read
                found = os.lstat(path)
                if stat.S_ISDIR(found.st_mode):
                    yield from self.folder(path, copy_on_write=copy_on_write)
                elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                    yield from self._file(path, found, copy_on_write)

    def _file(self, path: str, found: os.stat_result, copy_on_write: bool) -> Iterator[str]:
        layers = self._layers
        if copy_on_write and found.st_size <= _LARGEST_COPY:
            if path not in layers.copied and not os.path.lexists(layers.upper + path):
                shutil.copy2(path, layers.upper + path, follow_symlinks=False)
            layers.copied.add(path)
        elif stat.S_ISLNK(found.st_mode):
            yield from ("--symlink", os.readlink(path), path)
        else:
            if copy_on_write:
                layers.bound.add(path)
            yield from ("--ro-bind-try", path, path)
