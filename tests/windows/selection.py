"""A pytest plugin that leaves out the tests for which selection.toml gives a reason."""

import tomllib
from pathlib import Path

TESTS = Path(__file__).parent.parent
SELECTION = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
LEFT_OUT = [prefix for group in SELECTION["left_out"] for prefix in group["tests"]]


def is_left_out(name):
    """Whether the longest prefix that fits is among those left out. A test that none fits runs."""
    return max(filter(name.startswith, SELECTION["run"] + LEFT_OUT), key=len, default=None) in LEFT_OUT


def pytest_ignore_collect(collection_path):
    """Skip a file without importing it, if none of its tests runs."""
    if collection_path.match("test_*.py") and collection_path.is_relative_to(TESTS):
        name = collection_path.relative_to(TESTS).as_posix()
        if is_left_out(name) and not any(prefix.startswith(name) for prefix in SELECTION["run"]):
            return True
    return None


def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if is_left_out(item.nodeid.removeprefix("tests/"))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    for prefix in SELECTION["run"] + LEFT_OUT:
        file, _, test = prefix.partition("[")[0].partition("::")
        if not (TESTS / file).exists() or (test and test not in (TESTS / file).read_text(encoding="utf-8")):
            terminalreporter.line(f"selection.toml names {prefix}, which is gone", yellow=True)
    terminalreporter.line("tests/windows/selection.toml says why the other tests are left out.")
