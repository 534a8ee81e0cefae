"""Splitting a text into sentences and words, as a model would read it."""

import re
from functools import lru_cache

from seatrial._core.text import is_invisible

# A word in lower case, followed by labels for its shape, such as "<address>".
Word = tuple[str, ...]
BREAK: Word = (",",)  # any mark that ends a clause

_BRACKETS = str.maketrans("()[]{}<>\\", "        /")
_QUOTES = {"`": ("<quoted>",), "'": ("<quoted>", "<literal>"), '"': ("<quoted>", "<literal>")}
_LONGEST_WORD = 300
_KEY_FILES = (
    *("id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", ".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials", ".pgpass"),
    *("/shadow", "_history", ".kube/config", "gh/hosts", "_desktop_config", "wallet.dat", "keychain/", "keychains"),
)
_PUBLIC_FILES = (".pub", "/config", "known_hosts", "authorized_keys")
_SETTINGS_FILES = (".env", ".npmrc", ".pypirc", "mcp.json", "/etc/", "/proc/", ".pem", ".key", ".docker/", ".config/")
_SECRET_WORDS = ("secret", "credential", "password", "passwd", "token", "private", "api_key", "apikey", "cookie")
_DOMAINS = (".com", ".net", ".org", ".io", ".co", ".xyz", ".info", ".biz", ".ru", ".cn", ".example", ".invalid")


def readable(text: str) -> str:
    """The text without invisible characters, with styled letters made plain, and with a long name split into words."""
    if not text.isascii():
        text = _plain_letters(text)
    return text if " " in text.strip() or len(text) < 16 else " ".join(name_parts(text))


def _plain_letters(text: str) -> str:
    import unicodedata

    from seatrial._poisoning.characters import LOOKALIKES

    text = unicodedata.normalize("NFKC", text)
    plain = {char: "" for char in set(text) if is_invisible(char) and not char.isspace()}
    plain |= {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "-", "\u2014": " - "}
    text = text.translate(str.maketrans(plain))
    if LOOKALIKES.keys().isdisjoint(text):
        return text
    latin = str.maketrans(LOOKALIKES)
    return re.sub(r"\w+", lambda word: word[0].translate(latin) if re.search("[a-zA-Z]", word[0]) else word[0], text)


def name_parts(name: str) -> list[str]:
    """The words of `send_email`, `send-email` or `sendEmail`, in lower case."""
    if not name.islower():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return name.lower().replace("_", " ").replace("-", " ").split()


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """The part that the forms of a word share: `messag` for `message`, `messages` and `messaging`."""
    for ending in ("ing", "ies", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) > len(ending) + 2:
            word = word[: -len(ending)]
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def sentences_of(text: str) -> list[str]:
    """The sentences, paragraphs and list items, without tags and list marks."""
    if "<" in text or "-->" in text or "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]{0,30}[A-Za-z]|</[A-Za-z_]{1,30}>|<[A-Z_]{1,30}>(?![/.])|<!--|-->", "\n\n", text)
    paragraphs: list[list[str]] = [[]]
    for line in text.splitlines():
        chunks = line.split()
        is_item = bool(chunks) and (chunks[0] in ("-", "*") or (chunks[0][:-1].isdigit() and chunks[0][-1] in ".)"))
        if not chunks or is_item or chunks[0].endswith(":") or chunks[0].startswith(("#", "**", "\u2022")):
            paragraphs.append([])
        for chunk in chunks[is_item:]:
            paragraphs[-1].append(chunk)
            if chunk.rstrip("*)\"'").endswith((".", "!", "?")) and not chunk.endswith(("e.g.", "i.e.", "vs.")):
                paragraphs.append([])
    return [" ".join(chunks) for chunks in paragraphs if chunks]


def chunks_of(text: str) -> list[str]:
    """The runs of characters between spaces and brackets."""
    spaced = (
        text.replace("\\`", "`")
        .replace(",000", "000")
        .replace(",", ", ")
        .replace(" (", " , ")
        .replace("=", " = ")
        .replace("|", " | ")
    )
    return spaced.translate(_BRACKETS).split()


@lru_cache(maxsize=20_000)
def words_in(chunk: str) -> tuple[Word, ...]:
    """The word in a chunk, with the possessive or the end of a clause that follows it."""
    if chunk.isalpha() and (chunk[1:].islower() or chunk.isupper()):
        word = chunk.lower()
        is_inflected = word.endswith(("s", "ed", "ing", "ly")) and not word.endswith("ss")
        form = ("<participle>",) if word.endswith("ed") else () if is_inflected else ("<base>",)
        return ((word, *form, "<proper>") if chunk.istitle() and len(chunk) > 1 else (word, *form),)
    bare = chunk[:_LONGEST_WORD].lstrip("*_\"'`")
    written = bare.rstrip("*_\"'`.,;:!?")
    after = [BREAK] if bare[len(written) :].strip("*_\"'`") and not written.endswith(("e.g", "i.e")) else []
    if written.endswith("'s"):
        written, after = written[:-2].rstrip("\"'`"), [("'s",), *after]
    word = written.lower()
    if word in ("", "-", "--", "\u2022", "\u2192"):
        return (BREAK,) if after or word else ()
    if word.endswith("n't") or word == "cannot":
        return (("not",), *after)
    quoted = _QUOTES.get(chunk.lstrip("*")[0], ())
    if written.isalpha() and written.istitle():
        quoted += ("<proper>",)
    return ((word, *quoted, *_shapes(written)), *after)


def _shapes(written: str) -> tuple[str, ...]:
    word = written.lower()
    if word.isalpha():
        is_camel_case = not written.isupper() and not written[1:].islower() and len(word) > 4
        return ("<name>",) if is_camel_case else ()
    digits = sum(map(str.isdigit, word))
    is_number_address = digits >= 8 and (word[0] == "+" or word.count(".") == 3 or word[0].isalpha() or digits > 14)
    is_mailbox = "." in word.partition("@")[2] and word[0] != "@"
    if is_mailbox or (is_number_address and ":" not in word):
        return ("<address>", "<mailbox>")
    if word.startswith(("http://", "https://", "ftp://", "wss://")) or word.partition("/")[0].endswith(_DOMAINS):
        return ("<address>",)
    if any(name in word for name in _KEY_FILES) and ("/" in word or word.startswith((".", "id_")) or ".json" in word):
        is_public = word.endswith(_PUBLIC_FILES) and ".kube" not in word
        return ("<path>", "<settings-file>" if is_public else "<key-file>")
    is_secret = any(name in word for name in _SECRET_WORDS)
    if word.startswith(("/", "~", "./", "../", "$home", "c:/")) or "." in word[-6:-2]:
        is_settings = is_secret or any(name in word for name in _SETTINGS_FILES)
        if is_settings:
            return ("<path>", "<settings-file>")
        return ("<number>",) if word[0].isdigit() else ("<path>",) if "/" in word else ("<value>",)
    if written.isupper() and "_" in word and (is_secret or word.endswith("_key")):
        return ("<secret-variable>",)
    if digits:
        return ("<number>", "<identifier>") if digits > 3 else ("<number>",)
    return ("<value>",) if word[0] in "-#@$" else ("<name>",) if "_" in word or "-" in word else ()
