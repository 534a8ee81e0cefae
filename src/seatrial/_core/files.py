"""Reading files as people really save them, and writing them all or not at all."""

import json
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from seatrial._core import limits
from seatrial._core.errors import FileError
from seatrial._core.json_values import Json, parse_json


class ConflictError(FileError):
    """A merge has left git's conflict markers in a file, whose `text` this holds."""

    def __init__(self, message: str, text: str) -> None:
        super().__init__(message, hint="Finish the merge: keep one side of each conflict, or write the file afresh.")
        self.text = text


def relative_path(path: str | os.PathLike[str], start: str | os.PathLike[str] = os.curdir) -> str:
    """The way from `start` to the path, or the absolute path if Windows has them on different drives."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def is_on_other_share(path: str, known: Iterable[str | os.PathLike[str]]) -> bool:
    """Whether a path is on a network share that holds no known folder. Windows signs in there even to look at it."""
    share = os.path.splitdrive(os.path.abspath(path))[0].lower()
    return share.startswith("\\\\") and all(share != os.path.splitdrive(folder)[0].lower() for folder in known)


def read_text(path: Path, *, hint: str = "") -> str:
    """The file's text with LF line ends. `hint` is the next step if the file is missing."""
    return decode_text(read_bytes(path, hint=hint), str(path))


def read_bytes(path: Path, *, hint: str = "") -> bytes:
    try:
        with path.open("rb") as file:
            data = b""
            # In pieces, since one read would reserve the whole limit.
            while len(data) <= limits.FILE_BYTES and (piece := file.read(max(len(data), limits.MIB))):
                data += piece
    except FileNotFoundError:
        raise FileError(f"{path} does not exist", hint=hint or "Check the path.") from None
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}", hint="Check the path and its permissions.") from None
    if len(data) > limits.FILE_BYTES:
        raise FileError(
            f"{path} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB",
            hint="Check that it is the right file.",
        )
    return data


def decode_text(data: bytes, source: str) -> str:
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError(
            f"{source}:{line}: byte 0x{error.object[error.start]:02x} is not valid "
            f"{encoding.removesuffix('-sig').upper()}",
            hint="Save the file as UTF-8.",
        ) from None
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "<<<<<<<" in text and (conflict := re.search(r"^<{7}(?: .*)?$(?=[\s\S]*^={7}$)", text, re.MULTILINE)):
        line = text.count("\n", 0, conflict.start()) + 1
        raise ConflictError(f"{source}:{line}: the file holds git conflict markers", text)
    return text


def json_from(text: str, source: str, *, hint: str = "Fix the file, or restore it from git.") -> Json:
    # Old DOS tools end a file with Ctrl-Z.
    text = text.rstrip("\x1a \t\n")
    if not text.strip():
        raise FileError(f"{source} is empty", hint=hint)
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        if text.lstrip()[0] in "{[" and ends_early(text, error):
            raise FileError(f"{source} is cut off: its JSON stops at line {error.lineno}", hint=hint) from None
        raise FileError(f"{source}:{error.lineno}:{error.colno}: not valid JSON ({error.msg})", hint=hint) from None
    except ValueError as error:
        raise FileError(f"cannot read {source}: {error}", hint=hint) from None


def ends_early(text: str, error: json.JSONDecodeError) -> bool:
    unfinished_word = re.fullmatch(r"[\w.+\\-]*", text[error.pos :]) and error.msg != "Extra data"
    return error.msg.startswith("Unterminated string") or bool(unfinished_word)


def write_atomic(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the old one whole.

    `durable` makes that hold for a power cut too, at the cost of waiting for the disk.
    """
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device, which a rename would replace
        else:
            _replace(Path(os.path.realpath(path)), data, durable)
    except OSError as error:
        raise FileError(
            f"cannot write {path}: {error.strerror}", hint="Check the path, its permissions and the free space."
        ) from None


def _replace(target: Path, data: bytes, durable: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
