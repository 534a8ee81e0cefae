"""The words on the command line: faults, and `modern` or `dual` for the era. NAME=VALUE carries a setting."""

import sys

_GIVEN = dict(word.partition("=")[::2] for word in sys.argv[1:])


def on(*names):
    return any(name in _GIVEN for name in names)


def setting(name):
    return _GIVEN[name]
