"""Caps on what an untrusted server or file can make seatrial hold. Each is far above real use."""

MIB = 1024 * 1024

MESSAGE_BYTES = 32 * MIB
OUTPUT_BYTES = 128 * MIB  # all that one connection may send
MESSAGES = 100_000  # lines or events on one connection
STDERR_BYTES = 1 * MIB  # the end is kept, and the rest only counted
TRANSCRIPT_BYTES = 64 * MIB
FILE_BYTES = 128 * MIB
JSON_VALUES = 3_000_000  # in one message or file: a parsed value takes many times its bytes
NESTING = 128  # keeps every recursive walk, Python's and native, clear of its stack's end
PAGES = 2_000
LIST_ITEMS = 50_000
INPUT_ROUNDS = 8  # input_required replies to one request
RETRIES = 3  # of one handshake or page that meets a rate limit
RETRY_SECONDS = 60  # for all of them
YAML_NODES = 200_000  # after aliases are expanded
