"""Run the tests that selection.toml names on a Windows Python under Wine. Usage: run.py [PYTEST_ARGUMENT...]"""

import sys

import wine

# On Windows, a test that passes its time limit ends the whole run.
PYTEST = ["-m", "pytest", "-p", "windows.selection", "-p", "no:cacheprovider", "--timeout", "600"]


def main(arguments):
    wine.install_programs()
    try:
        wine.start()
        wine.install()
        # The tests read files as UTF-8. The processes that they start, seatrial among them, keep the code page.
        return wine.run("python", "-X", "utf8", *PYTEST, *arguments)
    finally:
        wine.stop()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
