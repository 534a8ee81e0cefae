"""What a setting's name and the look of its value say about whether it is secret."""

from __future__ import annotations

import os
import re
from enum import Enum, auto


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SECRET_ENDINGS = ("token", "secret", "password", "passwd", "passphrase", "apikey", "credential", "credentials")
_SECRET_WORDS = _set("auth authorization bearer cookie dsn jwt key pass pat pw sig signature")
# A name that ends in one of these tells where a secret is, or what kind, rather than holding it.
_HARMLESS_LAST_WORDS = _set(
    "dir enabled endpoint env file host limit method mode name path port provider scheme scope scopes sock type uri url"
    " user username"
)
# With these a value is an identifier or a choice, even when it has many digits.
_ORDINARY_LAST_WORDS = _HARMLESS_LAST_WORDS | _set(
    "algorithm arn attribute audience backend branch bucket budget collection column commit count date deployment"
    " domain email encoding engine expiration expiry field format id image index issuer label language length level"
    " lifetime locale location manager minute model ms namespace org owner param policy prefix profile project ref"
    " region repo repository revision role schema second sha size source store strategy suffix symbol table tag"
    " timeout timezone tool toolset ttl tz version workspace"
)
_PASSWORD_WORDS = _set("authorization bearer cred jwt pass passcode pat pin psk pw pwd")
_UNCLEAR_WORDS = _set("auth cookie dsn key salt session sid sig signature")
# The word before "key" often says which kind it is.
_SECRET_KEYS = _set(
    "access account admin api app application auth client consumer deploy encryption function hmac licence license"
    " master private secret service session shared sign signing ssh subscription webhook"
)
_ORDINARY_KEYS = _set(
    "board cache cluster column config context data dedup dedupe default entity field filter foreign group hash id"
    " idempotency index issue item join label lookup map message meta metadata name object order page partition primary"
    " project range record result routing row shard sort space state tag team tenant text unique value"
)
_COUNTS = _set("input max maximum min minimum num output total")
TOKEN_PREFIXES = ("sk-", "sk_", "pk_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "AKIA", "AIza", "eyJ")


class NameKind(Enum):
    SECRET = auto()  # API_KEY, PGPASSWORD
    UNCLEAR = auto()  # STRIPE_KEY, AUTH: the value decides
    DATA_KEY = auto()  # PARTITION_KEY, ISSUE_KEY: mostly a field or a record
    ORDINARY = auto()  # --model, TOKEN_FILE
    BLAND = auto()  # says nothing either way


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_secret_name(name: str) -> bool:
    """Whether a header, query parameter or argument of this name may hold a secret."""
    words = words_of(name)
    if not words or words[-1] in _HARMLESS_LAST_WORDS or words[0] == "no":
        return False
    return any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)


def kind_of_name(name: str) -> NameKind:
    """What the name of one of a server's settings says about its value."""
    words = [word if word.endswith("ss") or len(word) < 4 else word.removesuffix("s") for word in words_of(name)]
    if not words or words[0] == "no":
        return NameKind.BLAND
    if words[-1] == "id" and not {"secret", "session", "token"}.isdisjoint(words):
        return NameKind.UNCLEAR
    if words[-1] in ("url", "uri", "endpoint", "env", "host", "user"):
        return NameKind.BLAND  # the value may still have a secret inside
    if words[-1] == "token" and _COUNTS.intersection(words):
        return NameKind.ORDINARY
    kinds = [_kind_of_word(word, previous) for previous, word in zip(("", *words), words, strict=False)]
    if words[-1] in _ORDINARY_LAST_WORDS:
        return NameKind.BLAND if NameKind.SECRET in kinds else NameKind.ORDINARY
    if kinds[-1] is NameKind.SECRET:
        return NameKind.SECRET
    if NameKind.SECRET in kinds or NameKind.UNCLEAR in kinds:
        return NameKind.UNCLEAR
    return kinds[-1]


def _kind_of_word(word: str, previous: str) -> NameKind:
    if word in _PASSWORD_WORDS or word.endswith((*_SECRET_ENDINGS, "pwd")):
        return NameKind.SECRET
    if word.endswith("key") and (qualifier := word.removesuffix("key") or previous) in _SECRET_KEYS | _ORDINARY_KEYS:
        return NameKind.SECRET if qualifier in _SECRET_KEYS else NameKind.DATA_KEY
    return NameKind.UNCLEAR if word in _UNCLEAR_WORDS else NameKind.BLAND


def looks_like_token(text: str) -> bool:
    """Whether a value with no telling name is better treated as a secret. Paths and package names are not."""
    if len(text) < 9 or not re.fullmatch(r"[\w+][\w+/=.~-]*", text, re.ASCII) or os.path.exists(text):
        return False
    if text.startswith(TOKEN_PREFIXES):
        return True
    if "==" in text.rstrip("=") or re.search(r"\.[a-z]{1,4}$", text):
        return False
    if re.search(r"s[e3]cr[e3]t|passw", text, re.IGNORECASE) and "/" not in text:
        return True
    runs = re.findall(r"[A-Za-z0-9]+", text)
    mixed = [run for run in runs if not run.isalpha() and not run.isdigit()]
    if any(len(run) >= 12 for run in mixed) or any(len(run) >= 24 for run in runs):
        return True
    return len(text) >= 16 and sum(len(re.findall(r"\d+", run)) for run in mixed) >= 4


def has_token_prefix(text: str) -> bool:
    """Whether a value begins as the tokens of well-known services do. `pk_customer_id` does not count."""
    return text.startswith(TOKEN_PREFIXES) and looks_like_token(text) and not is_identifier(text)


def is_random(text: str) -> bool:
    """Whether a value looks generated, as the name of a model, a version or a tool does not."""
    if not re.fullmatch(r"[\w+][\w+/=.~-]{7,}", text, re.ASCII) or is_identifier(text):
        return False
    if re.search(r"\.[a-z]{1,4}$", text) or os.path.exists(text):
        return has_token_prefix(text)
    runs = re.findall(r"[A-Za-z0-9]{8,}", text)
    return looks_like_token(text) or any(len(re.findall(r"\d+", run)) >= 3 for run in runs)


def may_be_token(text: str) -> bool:
    """Whether a value has enough digits to be a short token, which a dated name has too."""
    if not re.fullmatch(r"(?=.*[A-Za-z]{2})\w[\w-]{8,}", text, re.ASCII) or os.path.exists(text):
        return False
    return sum(map(str.isdigit, text)) >= (1 if "tok" in text.lower() else 4)


def is_identifier(text: str) -> bool:
    """Whether a value is spelled as names in code are: `customer_id`, `customerId`, `PLATFORM`, `user.name`."""
    spellings = r"[a-z]+(?:[_.][a-z]+)*|[A-Z]+(?:_[A-Z]+)*|[A-Za-z][a-z]+(?:[A-Z][a-z]+)*(?:ID)?|[a-z-]+-(?:id|name)"
    if not re.fullmatch(rf"{spellings}|X(?:-[A-Za-z]+)+|oauth2", re.sub(r"(?<=_)v?\d{1,2}$", "v", text)):
        return False
    lengths = [len(word) for word in words_of(text)]
    return max(lengths) <= 14 and (len(text) < 16 or sum(lengths) >= 3 * len(lengths))


def is_path(text: str) -> bool:
    """Whether a value names a file, as GOOGLE_APPLICATION_CREDENTIALS does. Base64 may begin with a slash too."""
    if not re.match(r"[.~]{0,2}/|[A-Za-z]:\\", text):
        return bool(re.fullmatch(r"[\w/-]+\.(?:json|pem|p12|key|txt|ya?ml)", text))
    return bool(re.search(r"\.[a-z0-9]{1,4}$|/\.\w|^/run/", text)) or os.path.exists(text)
