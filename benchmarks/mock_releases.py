"""Mock each recorded release. The official clients must list it, it must snapshot back unchanged, and `vet --probe`
must find no fault in it but those of its catalog.

Usage: mock_releases.py [--http] [NAME...], where a name is a part of a release's, as in server-memory/2026.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import ROOT, corpus

sys.path.insert(0, str(ROOT / "tests"))

from mock.releases import problems_of, save_release


@contextlib.contextmanager
def served(command, over_http):
    if not over_http:
        yield command
        return
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()


def main(words):
    names, folder = [word for word in words if word != "--http"], corpus("releases")
    paths = [path for path in sorted(folder.glob("*/*.json")) if not names or any(n in path.as_posix() for n in names)]
    faulty = 0
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            saved = save_release(json.loads(path.read_bytes()), Path(scratch))
            with served([sys.executable, "-m", "seatrial", "mock", str(saved)], "--http" in words) as server:
                problems = problems_of(saved, server)
        faulty += bool(problems)
        print(f"{path.parent.name} {path.stem}: {'; '.join(problems) or 'ok'}", flush=True)
    print(f"{len(paths) - faulty} of {len(paths)} releases are mocked without a fault")
    return bool(faulty)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
