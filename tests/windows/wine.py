"""A Windows CPython under Wine, with seatrial and the tests' packages, all in .cache/windows."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent.parent
HOME = ROOT / ".cache" / "windows"
PYTHON, PREFIX = HOME / "python", HOME / "prefix"

PYTHON_VERSION = "3.11"  # the oldest that seatrial supports. Later ones call functions that Wine 8 lacks
NODE_VERSION = "20"
TEST_PACKAGES = ("hatchling", "hypothesis", "jsonschema", "mcp", "pytest", "pytest-timeout")
INSTALLERS = ("editables", "pip")
# pip judges environment markers by the host's system and Python, so it misses these.
MARKED_PACKAGES = ("backports.tarfile", "colorama", "importlib-metadata", "pywin32", "pywin32-ctypes")
PIP = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")
DEBIAN_PACKAGES = {"wine": ("wine", "wine64"), "x86_64-w64-mingw32-ld": ("binutils-mingw-w64-x86-64",)}


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def environment():
    """The variables for a Windows program. The host's own settings for Python and pip would mislead it."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PIP_", "WINE"))}
    return kept | {
        "WINEPREFIX": str(PREFIX),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        # No offer to download .NET or a browser, no debugger's window, and no entries in the desktop's menu.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
        "WINEPATH": ";".join(windows_path(PYTHON / folder) for folder in ("", "Scripts", "Library/bin")),
        "LC_ALL": "C.UTF-8",  # Wine then reads file names as UTF-8, and gives programs the code page 1252
    }


def run(*command):
    """Run a Windows program, and give its exit code."""
    # Through pipes, since Python under Wine cannot use a file or a terminal of the host's as a standard stream.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", *map(str, command)], cwd=ROOT, env=environment(), **pipes) as process:
        process.stdin.close()
        while chunk := process.stdout.read1():
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    return process.returncode


def start():
    """Start Wine's own services, which would otherwise inherit the first program's pipe and keep it open."""
    PREFIX.mkdir(parents=True, exist_ok=True)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent"], env=environment(), **quiet)
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment(), check=True, **quiet)


def stop():
    """End this prefix's server, and every program that runs in it."""
    subprocess.run(["wineserver", "--kill"], env=environment())


def install_programs():
    """Install the host's missing programs if we may, and otherwise say how."""
    if not shutil.which("micromamba"):
        sys.exit("The Windows tests need micromamba, which fetches Python and Node for Windows. Put it on PATH.")
    missing = [package for name, packages in DEBIAN_PACKAGES.items() if not shutil.which(name) for package in packages]
    if not missing:
        return
    command = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing]
    if os.geteuid() or not shutil.which("apt-get"):
        sys.exit(f"The Windows tests need more programs. On Debian, run as root: {' '.join(command)}")
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    subprocess.run(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, check=True)


def install():
    """Install whatever is missing or out of date."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for_tests = [line for line in project["optional-dependencies"]["dev"] if Requirement(line).name in TEST_PACKAGES]
    _add_random_numbers_library()
    _once("python", _install_python, f"python={PYTHON_VERSION}", f"nodejs={NODE_VERSION}")
    _once("packages", _install_packages, *project["dependencies"], *for_tests, *INSTALLERS, *MARKED_PACKAGES)
    _once("seatrial", _install_seatrial, windows_path(ROOT))


def _once(name, step, *arguments):
    """Run a step, unless it last ran with the same arguments."""
    stamp, wanted = PYTHON / f".{name}", "\n".join(arguments)
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        print(f"Installing {name} for Windows in {HOME}", flush=True)
        step(*arguments)
        stamp.write_text(wanted, encoding="utf-8")


def _install_python(*packages):
    shutil.rmtree(PYTHON, ignore_errors=True)
    options = ["--yes", "--quiet", "--platform", "win-64", "--prefix", PYTHON, "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", *options, *packages], check=True)


def _install_packages(*packages):
    target = ["--platform", "win_amd64", "--python-version", PYTHON_VERSION, "--target", PYTHON / "Lib/site-packages"]
    subprocess.run([sys.executable, *PIP, "--only-binary=:all:", "--upgrade", *target, *packages], check=True)


def _install_seatrial(folder):
    """By the Windows pip, which writes the seatrial.exe that users run."""
    if run("python", *PIP, "--no-index", "--no-deps", "--no-build-isolation", "--editable", folder):
        sys.exit("The Windows Python could not install seatrial.")


def _add_random_numbers_library():
    """Wheels built with Rust import one function from a DLL that Wine 8 lacks. This one forwards it to an older."""
    library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    if library.exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        exports = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
        Path(folder, "exports.def").write_text(exports)
        subprocess.run(["x86_64-w64-mingw32-as", os.devnull, "-o", "empty.o"], cwd=folder, check=True)
        link = ["x86_64-w64-mingw32-ld", "--shared", "-e", "0", "empty.o", "exports.def", "-o", library]
        subprocess.run(link, cwd=folder, check=True)
