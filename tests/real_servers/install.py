"""Install the real servers that the tests run into .cache/, unless they are there already.

Each environment is described by a file beside this one: `package.json` and `NAME.package.json` for npm, and
`NAME.requirements.txt` for a virtual environment.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE.parent.parent / ".cache"


def install_with_npm(manifest, folder):
    npm = shutil.which("npm")
    if npm is None:
        print(f"npm was not found, so the tests that need {manifest.name} will be skipped")
        return False
    shutil.copy(manifest, folder / "package.json")
    # An old release is installed with the dependencies of its day.
    before = json.loads(manifest.read_text()).get("dependenciesAsOf")
    options = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts", "--loglevel=error"]
    subprocess.run([npm, "install", *options, *([f"--before={before}"] if before else [])], cwd=folder, check=True)
    return True


def install_with_pip(manifest, folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder, "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--quiet", "--requirement", manifest], check=True)
    return True


def main():
    for pattern, install in (("*package.json", install_with_npm), ("*.requirements.txt", install_with_pip)):
        for manifest in sorted(HERE.glob(pattern)):
            folder = CACHE / ("node" if manifest.name == "package.json" else manifest.name.split(".")[0])
            stamp = folder / ".installed"
            if stamp.exists() and stamp.read_bytes() == manifest.read_bytes():
                continue
            print(f"installing {manifest.name}", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            if install(manifest, folder):
                stamp.write_bytes(manifest.read_bytes())


if __name__ == "__main__":
    main()
