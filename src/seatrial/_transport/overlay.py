"""The disk as a sandboxed server sees it: the real files, under those that it has written."""

from __future__ import annotations

import contextlib
import errno
import glob
import hashlib
import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from seatrial._core.errors import UnreachableError, UsageError
from seatrial._transport.mounts import (
    Layers,
    MountTable,
    Reason,
    Root,
    existing_folder,
    mount_arguments,
    roots_of,
    within,
)
from seatrial._transport.preparation import remove_tree
from seatrial._transport.server import Server

assert sys.platform == "linux"

_PREFIX = "seatrial-sandbox-"
_MOST_LINKS = 40  # in one path, as in the kernel
_CLOCK_TICK_NS = 50_000_000  # a file can change twice within one tick of the kernel's clock, and keep its times
_STALE_SECONDS = 60

Form = Literal["file", "folder", "symlink", "special"]


class Content(NamedTuple):
    form: Form
    digest: str = ""  # SHA-256 of a file's bytes or a symlink's target


class Change(NamedTuple):
    kind: Literal["created", "modified", "deleted"]
    form: Form  # of what is there now, or of what was deleted
    digest: str  # of what is there now; empty for a folder, and for what was deleted


class _Entry(NamedTuple):
    """Where one path's content is kept."""

    source: str
    status: os.stat_result
    shows_real: bool  # it is a folder, and the real one's entries show through


class Overlay:
    """Takes the writes of a sandboxed server. Starts may share one, in turn. Its owner must close it.

    Paths are as the server sees them. A relative one starts at its working directory.
    """

    def __init__(self, server: Server) -> None:
        self.cwd = os.path.realpath(server.cwd or ".")
        self.writable = [_writable_folder(folder) for folder in server.writable]  # writes are real, and not listed
        self.roots = [root for root in roots_of(server) if not within(root.path, self.writable)]
        self.in_use = False
        self._planted: dict[str, tuple[Form, bytes]] = {}
        self._copies: dict[str, Content | None] = {}  # as they were made, since the real files may move on
        self._digests: dict[str, tuple[tuple[int, ...], str]] = {}
        self._folder, self._lock = _new_store()
        self._layers = Layers(self._folder)

    @property
    def named(self) -> list[str]:
        """The folders that the server's arguments or `env` name as such."""
        return [root.path for root in self.roots if root.reason is Reason.NAMED]

    def changes(self) -> dict[str, Change]:
        """What differs from the start, by path. Only content counts: times and modes do not."""
        changes: dict[str, Change] = {}
        folders: dict[str, _Entry | None] = {}
        for path in sorted({*self._touched("/"), *self._planted, *self._layers.copied}):
            before, after = self._content_at_start(path), self._content(self._find(path, folders))
            if after and after != before:
                changes[path] = Change("modified" if before else "created", *after)
            elif before and not after:
                changes[path] = Change("deleted", before.form, "")
        return changes

    def stamps(self, folder: str) -> Iterator[tuple[str, int, int]]:
        """Each path written below a folder, with its time and size. Far cheaper than `changes`, to see when to ask."""
        for parent, _, names in os.walk(self._layers.upper + folder):
            for place in (os.path.join(parent, name) for name in names):
                if status := _status(place):
                    yield place.removeprefix(self._layers.upper), status.st_mtime_ns, status.st_size

    def exists(self, path: str) -> bool:
        try:
            return self._find(self.resolve(path)) is not None
        except OSError:
            return False

    def read(self, path: str) -> bytes:
        """A regular file's bytes. Raises OSError."""
        entry = self._require(self.resolve(path))
        if not stat.S_ISREG(entry.status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", path)
        with open(entry.source, "rb") as file:
            return file.read()

    def names(self, folder: str) -> list[str]:
        """The entries of a folder, sorted. Raises OSError."""
        folder = self.resolve(folder)
        entry = self._require(folder)
        names = {*os.listdir(entry.source), *(_names_in(folder) if entry.shows_real else ())}
        return sorted(name for name in names if self._find(os.path.join(folder, name)))

    def resolve(self, path: str) -> str:
        """The absolute path, with each symlink in it followed. Raises OSError for a loop."""
        resolved, rest, links = "/", os.path.join(self.cwd, path).split("/")[::-1], 0
        while rest:
            step = os.path.normpath(os.path.join(resolved, rest.pop()))
            entry = self._find(step)
            if entry is None or not stat.S_ISLNK(entry.status.st_mode):
                resolved = step
            elif (links := links + 1) > _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            else:
                rest += os.path.join(resolved, os.readlink(entry.source)).split("/")[::-1]
                resolved = "/"
        return resolved

    def plant_file(self, path: str, content: bytes) -> None:
        """Add a file to the start, with any folders that it needs. Raises OSError if the path is taken.

        Planting is for the time between starts. It makes the real folder around the path copy-on-write.
        """
        self._plant(path, "file", content)

    def plant_folder(self, path: str) -> None:
        self._plant(path, "folder", b"")

    def plant_symlink(self, path: str, target: str) -> None:
        self._plant(path, "symlink", os.fsencode(target))

    def reset(self) -> None:
        """Throw away all that was written. What was planted is there again."""
        self._require_unused()
        remove_tree(self._layers.upper)
        self._layers = Layers(self._folder)
        self._copies.clear()
        self._digests.clear()
        for path in self._planted:
            self._write_planted(path)

    def close(self) -> None:
        """Throw the overlay away. Safe to repeat."""
        lock, self._lock = self._lock, -1
        if lock >= 0:
            remove_tree(self._folder)
            os.close(lock)

    def mount_arguments(self) -> list[str]:
        """bubblewrap's arguments for the next start."""
        self._require_unused()
        remove_tree(self._layers.work)
        for root in self.roots:
            # The overlay could not copy another user's folder on the way to a root, so they are made here.
            if (entry := self._find(root.path)) and entry.shows_real:
                self._layers.mirror(root.path)
        arguments = mount_arguments([root.path for root in self.roots], self.writable, self._layers)
        self._copies |= {path: self._content(self._find(path)) for path in self._layers.copied - self._copies.keys()}
        return arguments

    def _require_unused(self) -> None:
        if self.in_use:
            raise RuntimeError("a server still runs on this overlay")

    def _plant(self, path: str, form: Form, data: bytes) -> None:
        self._require_unused()
        parent, name = os.path.split(os.path.join(self.cwd, path).rstrip("/"))
        parent = self.resolve(parent)
        path = os.path.normpath(os.path.join(parent, name))
        if within(path, self.writable):
            raise PermissionError(errno.EACCES, "Writes to this folder are real", path)
        if self._find(path) or os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
        if not self._find(parent):
            self._plant(parent, "folder", b"")
        elif not self._content(self._find(parent)) == self._content_at_start(parent) == Content("folder"):
            raise NotADirectoryError(errno.ENOTDIR, "Not a folder both now and at the start", parent)
        if not within(path, (root.path for root in self.roots)):
            self.roots.append(Root(existing_folder(path), Reason.PLANTED_IN))
        self._planted[path] = form, data
        self._write_planted(path)

    def _write_planted(self, path: str) -> None:
        (form, data), place = self._planted[path], self._layers.upper + path
        with self._layers.unlocked(self._layers.mirror(os.path.dirname(path))):
            if form == "folder":
                os.mkdir(place)
            elif form == "symlink":
                os.symlink(data, os.fsencode(place))
            else:
                with open(place, "xb") as file:
                    file.write(data)

    def _require(self, path: str) -> _Entry:
        if (entry := self._find(path)) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return entry

    def _find(self, path: str, folders: dict[str, _Entry | None] | None = None) -> _Entry | None:
        """What is at an absolute path. No symlink is followed, so none that the server made can mislead us.

        `folders` keeps what was found on the way, for a caller with many paths.
        """
        layers = self._layers
        if path == "/":
            return _Entry(layers.upper, os.lstat(layers.upper), True)
        if path in layers.bound or (self.writable and within(path, self.writable)):
            return _real_entry(path)
        folders = {} if folders is None else folders
        if (folder := os.path.dirname(path)) not in folders:
            folders[folder] = self._find(folder, folders)
        if (parent := folders[folder]) is None or not stat.S_ISDIR(parent.status.st_mode):
            return None
        may_be_real = parent.shows_real and path not in layers.copied
        if (written := _status(layers.upper + path)) is None:
            return _real_entry(path) if may_be_real else None
        if stat.S_ISCHR(written.st_mode):  # overlayfs marks what was deleted with a device
            return None
        merges = may_be_real and stat.S_ISDIR(written.st_mode) and _is_folder(path)
        return _Entry(layers.upper + path, written, merges and not _is_opaque(layers.upper + path))

    def _touched(self, folder: str) -> Iterator[str]:
        """Each path that the upper layer holds, and each real one that it hides."""
        for name in _names_in(self._layers.upper + folder):
            path = os.path.join(folder, name)
            if path in self._layers.bound or within(path, self.writable):
                continue
            yield path
            if _is_folder(self._layers.upper + path):
                yield from self._touched(path)
            if _is_folder(path) and not ((entry := self._find(path)) and entry.shows_real):
                for parent, folders, files in os.walk(path):
                    yield from (os.path.join(parent, hidden) for hidden in (*folders, *files))

    def _content_at_start(self, path: str) -> Content | None:
        if path in self._planted:
            form, data = self._planted[path]
            return Content(form, "" if form == "folder" else hashlib.sha256(data).hexdigest())
        if path in self._copies or path in self._layers.mirrored:
            return self._copies.get(path, Content("folder"))
        entry, parent = _real_entry(path), os.path.dirname(path)
        return self._content(entry) if entry and os.path.realpath(parent) == parent else None

    def _content(self, entry: _Entry | None) -> Content | None:
        if entry is None:
            return None
        if stat.S_ISDIR(mode := entry.status.st_mode):
            return Content("folder")
        try:
            if stat.S_ISLNK(mode):
                return Content("symlink", hashlib.sha256(os.fsencode(os.readlink(entry.source))).hexdigest())
            return Content("file", self._digest(entry)) if stat.S_ISREG(mode) else Content("special")
        except PermissionError:
            return Content("file", f"{entry.status.st_size} unreadable bytes")
        except OSError:  # the server has removed it meanwhile
            return None

    def _digest(self, entry: _Entry) -> str:
        status = entry.status
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (known := self._digests.get(entry.source)) and known[0] == version:
            return known[1]
        has_settled = time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS
        with open(entry.source, "rb", buffering=0) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if has_settled:
            self._digests[entry.source] = version, digest
        return digest


def _writable_folder(folder: str | os.PathLike[str]) -> str:
    if not os.path.isdir(folder):
        hint = "Make it first, or check --writable and server.writable."
        raise UsageError(f"{folder} should be writable in the sandbox, but there is no such folder", hint=hint)
    if (path := os.path.realpath(folder)) == "/":
        raise UsageError("the sandbox cannot leave the whole disk writable", hint="Name the folders that need it.")
    return path


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def _real_entry(path: str) -> _Entry | None:
    return _Entry(path, status, stat.S_ISDIR(status.st_mode)) if (status := _status(path)) else None


def _is_folder(path: str) -> bool:
    return (status := _status(path)) is not None and stat.S_ISDIR(status.st_mode)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _is_opaque(folder: str) -> bool:
    """Whether overlayfs has marked the folder as made in the place of a deleted one."""
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def _new_store() -> tuple[str, int]:
    """A new folder that can be an upper layer, and a lock that shows it to be in use.

    Memory comes first, because taking down an overlay flushes the whole file system that holds its writes.
    """
    import fcntl

    table = MountTable()
    for place in ("/dev/shm", os.path.realpath(tempfile.gettempdir()), "/var/tmp"):
        if table.kind_at(place).startswith(("overlay", "nfs", "fuse")) or not os.access(place, os.W_OK):
            continue
        _remove_stale(place)
        folder = tempfile.mkdtemp(prefix=_PREFIX, dir=place)
        try:
            os.setxattr(folder, "user.seatrial", b"")  # overlayfs needs these, and tmpfs has them only from Linux 6.6
        except OSError:
            os.rmdir(folder)
            continue
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        return folder, lock
    hint = "Set TMPDIR to a folder on a local disk. In a container, that is a volume."
    raise UnreachableError("the sandbox has no place for the server's writes", hint=hint)


def _remove_stale(place: str) -> None:
    """Remove the overlays of this user's killed runs."""
    import fcntl

    for folder in glob.glob(os.path.join(glob.escape(place), _PREFIX + "*")):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, lock := os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))
            os.getxattr(lock, "user.seatrial")
            if (status := os.fstat(lock)).st_uid == os.getuid() and time.time() - status.st_ctime > _STALE_SECONDS:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_tree(folder)
