"""Vet the example server, save its baseline, and catch the breaking changes in its next release."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

STEPS = (
    ("vet -- python notes_v1.py", 0),
    ("baseline save -- python notes_v1.py", 0),
    ("check -- python notes_v2.py", 3),
)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for server in Path(__file__).parent.glob("notes_v*.py"):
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
