"""Vet an example server, catch the breaking changes in its next release, and find the bug in what another does."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

STEPS = (
    ("vet -- python notes_v1.py", 0),
    ("baseline save -- python notes_v1.py", 0),
    ("check -- python notes_v2.py", 3),
    ("fuzz --disposable --strict --max-calls 300 -- python todo.py", 2),
)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for server in Path(__file__).parent.glob("*.py"):
            shutil.copy(server, folder)
        for line, expected in STEPS:
            print(f"\n$ seatrial {line}", flush=True)
            words = [sys.executable if word == "python" else word for word in line.split()]
            code = subprocess.run([sys.executable, "-m", "seatrial", *words], cwd=folder).returncode
            print(f"(exit code {code})", flush=True)
            if code != expected:
                sys.exit(f"expected exit code {expected}")


if __name__ == "__main__":
    main()
