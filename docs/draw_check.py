"""Draw check.svg, the manual's picture of a report, from a real run on the example servers."""

import html
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
STYLES = {
    "1": 'font-weight="bold"',
    "2": 'fill="#8b949e"',
    "31": 'fill="#ff7b72"',
    "1;31": 'fill="#ff7b72" font-weight="bold"',
    "32": 'fill="#56d364"',
    "33": 'fill="#e3b341"',
    "36": 'fill="#79c0ff"',
}
LINE_HEIGHT, CHARACTER_WIDTH, MARGIN = 20, 8.45, 20


def run_check():
    with tempfile.TemporaryDirectory() as folder:
        for words, server in (("baseline save", "notes_v1.py"), ("check", "notes_v2.py")):
            command = [
                sys.executable,
                "-m",
                "seatrial",
                *words.split(),
                "--",
                sys.executable,
                DOCS.parent / "examples" / server,
            ]
            run = subprocess.run(
                command, cwd=folder, env={**os.environ, "FORCE_COLOR": "1"}, capture_output=True, text=True
            )
    return run.stdout.replace(sys.executable, "python").replace(f"{DOCS.parent / 'examples'}{os.sep}", "")


def spans(line):
    return re.sub(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m", lambda m: f"<tspan {STYLES[m[1]]}>{m[2]}</tspan>", html.escape(line))


def main():
    lines = ["\x1b[2m$\x1b[0m seatrial check -- python notes_v2.py", *run_check().splitlines()]
    width = round(max(len(re.sub(r"\x1b\[[\d;]*m", "", line)) for line in lines) * CHARACTER_WIDTH) + 2 * MARGIN
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN
    rows = [
        f'<text x="{MARGIN}" y="{MARGIN + 14 + index * LINE_HEIGHT}" xml:space="preserve">{spans(line)}</text>'
        for index, line in enumerate(lines)
        if line
    ]
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
        '<g fill="#e6edf3" font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14">',
        *rows,
        "</g></svg>\n",
    ]
    (DOCS / "check.svg").write_text("\n".join(svg), encoding="utf-8")


if __name__ == "__main__":
    main()
