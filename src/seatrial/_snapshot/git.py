"""A file as it was at a git ref."""

import os
import subprocess
from pathlib import Path

from seatrial._core import limits
from seatrial._core.errors import FileError
from seatrial._core.text import quote_bytes

_WAIT_SECONDS = 60


def read_at_ref(ref: str, path: Path, *, or_from_root: bool = False) -> bytes:
    """`path` is relative to the working directory or, failing that and if asked, to the repository's root."""
    source = f"{ref}:{path.as_posix()}"
    if not ref or ref.startswith("-") or not ref.isprintable() or "\n" in source or "\0" in source:
        raise FileError(f"{source!r} does not name a file in git", hint="Give a branch, tag or commit, as in main.")
    # Git runs beside the file, which may be in another repository, or in a folder that has since been deleted.
    whole = Path(os.path.abspath(path))
    folder = next(parent for parent in (*whole.parents, whole) if os.path.isdir(parent))
    places = [f"./{whole.relative_to(folder).as_posix()}"]
    if or_from_root and not path.is_absolute() and ".." not in path.parts:
        places.append(path.as_posix())
    # Names go in on stdin, where git cannot take them for options.
    names = "".join(f"{ref}:{place}\n" for place in ("", *places))
    answers = _git(folder, source, "cat-file", "--batch-check", stdin=os.fsencode(names)).splitlines()
    root, *files = (answer.split() for answer in answers)
    if not root[-1].isdigit():
        raise FileError(
            f"cannot read {source}: it is not a file, and git knows no ref {ref!r}",
            hint="Check the name. In a shallow clone, as in CI, fetch that ref first.",
        )
    blob = next((answer for answer in files if answer[1:2] == [b"blob"] and answer[-1].isdigit()), None)
    if blob is None:
        raise FileError(
            f"{path.as_posix()} does not exist at {ref}", hint="Check the path, and that the file is committed there."
        )
    if int(blob[2]) > limits.FILE_BYTES:
        raise FileError(
            f"{source} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB",
            hint="Check that it is the right file.",
        )
    return _git(folder, source, "cat-file", "blob", blob[0].decode())


def _git(folder: Path, source: str, *arguments: str, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, timeout=_WAIT_SECONDS)
    except OSError as error:
        raise FileError(
            f"cannot read {source}: git did not start ({error.strerror})", hint="Install git, or give a file."
        ) from None
    except subprocess.TimeoutExpired:
        raise FileError(
            f"cannot read {source}: git gave no answer in {_WAIT_SECONDS} s",
            hint="Fetch the ref first, or give a file.",
        ) from None
    if done.returncode:
        reason = quote_bytes(done.stderr.partition(b"\n")[0].removeprefix(b"fatal: "))
        raise FileError(
            f"cannot read {source}: it is not a file, and git says: {reason}",
            hint="Check the path. REF:PATH works inside a git repository.",
        )
    return done.stdout
