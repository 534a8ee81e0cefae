"""JSON straight from its C module: the tests start this server a thousand times, and `import json` doubles a start."""

import _json


class _Settings:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


_scan = _json.make_scanner(_Settings)


def loads(text):
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError):  # how it fails while json.decoder, with the proper error, is not loaded
        raise ValueError("not JSON") from None
    if text[end:].strip():
        raise ValueError("more than one value")
    return value


def dumps(value, *, indent, ensure_ascii):
    if indent:
        import json

        return json.dumps(value, indent=indent)
    quote = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
    return "".join(_json.make_encoder(None, None, quote, None, ": ", ", ", False, False, True)(value, 0))
