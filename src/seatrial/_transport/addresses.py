"""Questions about hosts and URLs."""

import ipaddress
import re
from urllib.parse import urljoin, urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def is_local(url: str) -> bool:
    """Whether the URL leads to this machine. Servers print 0.0.0.0 as their address, and people copy it."""
    host = urlsplit(url).hostname or ""
    return is_loopback(host) or host in ("0.0.0.0", "::")


def origin_of(url: str) -> tuple[str, str, int] | None:
    """Scheme, host and port; None for what is no URL."""
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None


def resolved(base: str, reference: str) -> str:
    """An address that a server gave, made absolute; empty if it is none."""
    try:
        return urljoin(base, reference.strip()) if reference.strip() else ""
    except ValueError:
        return ""


def within_origin(url: str, target: str) -> bool:
    """Whether what is meant for `url` may go to `target`: the same origin, and no login of the server's choosing."""
    if origin_of(target) != origin_of(url):
        return False
    return urlsplit(target).netloc.rpartition("@")[0] in ("", urlsplit(url).netloc.rpartition("@")[0])


def without_secrets(url: str) -> str:
    """The URL without its login and its query."""
    return re.sub(r"(?<=//)[^/]*@", "", re.split(r"[?#]", url)[0], count=1)
