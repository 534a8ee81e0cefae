"""Real local servers, each set up on a throwaway folder with a little data in it.

    with SERVERS["git"]() as server:
        subprocess.run(["seatrial", "vet", "--probe", *server.flags()])

`python benchmarks/local_servers.py NAME DIR` sets one up in DIR, leaves it there, and prints the flags that name it.

A server is installed into .cache/ when it is first asked for, at the versions in pins/. Once installed, none needs
the network, and none has a tool that fetches URLs.
"""

import argparse
import base64
import json
import os
import runpy
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from common import HERE, ROOT

CACHE = (ROOT / ".cache").resolve()


@dataclass(frozen=True)
class LocalServer:
    words: list[str]
    cwd: Path
    folder: Path
    env: dict[str, str] = field(default_factory=dict)

    def flags(self) -> list[str]:
        """The arguments that name this server to seatrial. They end with its command, so they come last."""
        variables = [word for name, value in self.env.items() for word in ("--env", f"{name}={value}")]
        return ["--cwd", str(self.cwd), *variables, "--", *self.words]


def installed(name):
    """The folder of the environment that pins/NAME.* describes, installed if it is missing or out of date."""
    (manifest,) = (HERE / "pins").glob(f"{name}.*")
    folder = CACHE / f"local-{name}"
    stamp = folder / ".installed"
    if not stamp.exists() or stamp.read_bytes() != manifest.read_bytes():
        installers = runpy.run_path(str(ROOT / "tests/real_servers/install.py"))
        install = installers["install_with_npm" if manifest.suffix == ".json" else "install_with_pip"]
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if not install(manifest, folder):
            raise SystemExit(f"{manifest.name} could not be installed: install Node and npm.")
        stamp.write_bytes(manifest.read_bytes())
    return folder


def reference_script(environment, package):
    return str(installed(environment) / "node_modules/@modelcontextprotocol" / package / "dist/index.js")


def run(words, cwd, **env):
    subprocess.run(words, cwd=cwd, env=os.environ | env, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def subfolders(place, data):
    """A working directory, and the folder for a server's data beside it. Hosts seldom start a server in its data."""
    for name in ("work", data):
        (place / name).mkdir()
    return place / "work", place / data


def git(place, environment="git"):
    cwd, folder = subfolders(place, "shop")

    def command(*words, day=1):
        date = f"2025-03-{day:02}T10:00:00+00:00"
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        run(["git", *words], folder, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date, **isolated)

    def commit(day, message, files):
        write_files(folder, files)
        command("add", "--all")
        command("commit", "--quiet", "--message", message, day=day)

    command("init", "--quiet", "--initial-branch=main")
    command("config", "user.name", "Shop Developer")
    command("config", "user.email", "developer@shop.invalid")
    commit(3, "Start the shop", {"README.md": "# Shop\n\nA small web shop.\n", ".gitignore": "*.pyc\n"})
    commit(4, "Add the cart", {"shop/cart.py": "def total(prices):\n    return sum(prices)\n"})
    command("tag", "v0.1.0")
    command("switch", "--quiet", "--create", "feature/discounts")
    commit(6, "Take 10% off large orders", {"shop/discounts.py": "def discounted(total):\n    return total * 0.9\n"})
    command("switch", "--quiet", "--create", "fix/rounding", "main")
    commit(7, "Round totals to cents", {"shop/cart.py": "def total(prices):\n    return round(sum(prices), 2)\n"})
    command("switch", "--quiet", "main")
    commit(10, "Describe shipping", {"docs/shipping.md": "# Shipping\n\nOrders leave within two days.\n"})
    # Work in progress: one staged file, one edited and one untracked.
    write_files(folder, {"shop/tax.py": "RATE = 0.2\n"})
    command("add", "shop/tax.py")
    write_files(folder, {"README.md": "# Shop\n\nA small web shop for tea.\n", "TODO.txt": "Gift cards\n"})
    program = installed(environment) / "bin/mcp-server-git"
    return LocalServer([str(program), "--repository", str(folder)], cwd, folder)


PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def filesystem(place, environment="reference"):
    cwd, folder = subfolders(place, "documents")
    files = {
        "README.md": "# Documents\n\nNotes, budgets and recipes.\n",
        "notes/2025-03-03 planning.md": "# Planning\n\n- Order the seeds\n- Mend the fence\n",
        "notes/reading-list.txt": "Middlemarch\nThe Odyssey\nLes Misérables\n",
        "finance/budget.csv": "month,income,spent\nJanuary,3200,2875\nFebruary,3200,3010\n",
        "finance/accounts.json": '{"current": 1250.5, "savings": 8000}\n',
        "recipes/soups/leek.md": "# Leek soup\n\nThree leeks, two potatoes and a litre of stock.\n",
        "pictures/dot.png": PIXEL,
    }
    write_files(folder, files)
    return LocalServer(["node", reference_script(environment, "server-filesystem"), str(folder)], cwd, folder)


def memory(place):
    cwd, folder = subfolders(place, "memory")
    entities = [
        ("Checkout", "service", ["Written in Go", "Handles about 40 orders a minute"]),
        ("Catalog", "service", ["Written in Python", "Caches prices for 5 minutes"]),
        ("Orders DB", "database", ["PostgreSQL 16", "Backed up nightly"]),
        ("Payments team", "team", ["Meets on Tuesdays"]),
        ("Spring launch", "project", ["Due in April", "Needs gift cards"]),
    ]
    relations = [
        ("Checkout", "writes_to", "Orders DB"),
        ("Checkout", "calls", "Catalog"),
        ("Payments team", "owns", "Checkout"),
        ("Spring launch", "depends_on", "Checkout"),
    ]
    rows = [{"type": "entity", "name": name, "entityType": kind, "observations": seen} for name, kind, seen in entities]
    rows += [{"type": "relation", "from": start, "to": end, "relationType": kind} for start, kind, end in relations]
    write_files(folder, {"memory.jsonl": "\n".join(map(json.dumps, rows))})
    env = {"MEMORY_FILE_PATH": str(folder / "memory.jsonl")}
    return LocalServer(["node", reference_script("reference", "server-memory")], cwd, folder, env)


WORKBOOKS = """
from openpyxl import Workbook
from openpyxl.worksheet.table import Table

book = Workbook()
sales = book.active
sales.title = "Sales"
sales.append(["Region", "Product", "Units", "Price", "Total"])
for row, region in enumerate(["North", "South", "East", "West"] * 3, start=2):
    sales.append([region, ["Green tea", "Oolong", "Rooibos"][row % 3], row * 7 % 40, 4.5, f"=C{row}*D{row}"])
sales.add_table(Table(displayName="Orders", ref="A1:E13"))
summary = book.create_sheet("Summary")
summary.append(["First quarter"])
summary.merge_cells("A1:B1")
summary.append(["Units", "=SUM(Sales!C2:C13)"])
book.save("sales.xlsx")

book = Workbook()
book.active.title = "Stock"
for row in [("Item", "Count"), ("Tins", 120), ("Labels", 900), ("Boxes", 45)]:
    book.active.append(row)
book.save("inventory.xlsx")
"""


def excel(place):
    cwd, folder = subfolders(place, "workbooks")
    programs = installed("excel") / "bin"
    run([programs / "python", "-c", WORKBOOKS], folder)
    return LocalServer([str(programs / "excel-mcp-server"), "stdio", "--allow-dir", str(folder)], cwd, folder)


DOCUMENTS = """
from docx import Document

report = Document()
report.add_heading("Quarterly report", 0)
report.add_heading("Sales", 1)
paragraph = report.add_paragraph("Sales rose by 12% in the first quarter.")
report.add_comment(paragraph.runs, text="Is this before returns?", author="Reviewer")
table = report.add_table(rows=3, cols=2)
for row, texts in zip(table.rows, [("Region", "Units"), ("North", "140"), ("South", "95")]):
    for cell, text in zip(row.cells, texts):
        cell.text = text
report.add_heading("Outlook", 1)
report.add_paragraph("Two new shops open in June.")
report.save("report.docx")

minutes = Document()
minutes.add_heading("Minutes of 3 March", 1)
for point in ["The budget was approved.", "The next meeting is on 7 April."]:
    minutes.add_paragraph(point, style="List Bullet")
minutes.save("minutes.docx")
"""


def word(place):
    """This server is given no folder: it opens any path, and relative ones start in its working directory."""
    folder = place / "documents"
    folder.mkdir()
    programs = installed("word") / "bin"
    run([programs / "python", "-c", DOCUMENTS], folder)
    # FastMCP otherwise asks the package index for its newest version.
    env = {"MCP_TRANSPORT": "stdio", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    return LocalServer([str(programs / "word_mcp_server")], folder, folder, env)


def backlog(place):
    folder = place / "project"
    folder.mkdir()
    program = ["node", str(installed("backlog") / "node_modules/backlog.md/cli.js")]
    # Its runtime, Bun, otherwise sends a report if it crashes. Without git, it has no remote to fetch.
    env = {"DO_NOT_TRACK": "1"}
    for line in [
        "init 'Tea shop' --defaults --no-git --integration-mode none",
        "milestone add 'Spring launch'",
        "task create 'Add gift cards' -d 'Sell and redeem them.' -l checkout --priority high -m 'Spring launch'",
        "task create 'Design the card' -p TASK-1 -a @design --ac 'It fits an envelope'",
        "task create 'Fix rounding of totals' -s 'In Progress' -l checkout,money --type bug -a @payments",
        "task create 'Write the shipping page' -s Done -l docs --priority low",
        "doc create 'Release checklist' -t guide",
        "doc create 'Checkout design' -t specification",
    ]:
        run([*program, *shlex.split(line)], folder, BACKLOG_CWD=str(folder), **env)
    return LocalServer([*program, "mcp", "start", "--cwd", str(folder)], folder, folder, env)


CURRENT = {"git": git, "filesystem": filesystem, "memory": memory, "excel": excel, "word": word, "backlog": backlog}
# Releases with a published fault that has since been fixed.
OLD = {
    "git-2025.7.1": partial(git, environment="git-2025"),
    "filesystem-0.6.2": partial(filesystem, environment="filesystem-2024"),
}


@contextmanager
def throwaway(set_up) -> Iterator[LocalServer]:
    # Not in the system's temporary folder: users' data is elsewhere, and a made-up path there must not hit it.
    (parent := CACHE / "local-data").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as place:
        yield set_up(Path(place))


Servers = dict[str, Callable[[], AbstractContextManager[LocalServer]]]
SERVERS: Servers = {name: partial(throwaway, set_up) for name, set_up in CURRENT.items()}
OLD_SERVERS: Servers = {name: partial(throwaway, set_up) for name, set_up in OLD.items()}


def main():
    parser = argparse.ArgumentParser(description="Set up a real server in DIR, and print the flags that name it.")
    parser.add_argument("name", choices=CURRENT | OLD)
    parser.add_argument("place", metavar="DIR", type=Path, help="a new or empty folder")
    options = parser.parse_args()
    place = options.place.resolve()
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        parser.error(f"{place} is in use: name a new or empty folder")
    place.mkdir(parents=True, exist_ok=True)
    # An installer's output must not mix with the flags.
    with os.fdopen(os.dup(1), "w") as stdout:
        os.dup2(2, 1)
        print(shlex.join((CURRENT | OLD)[options.name](place).flags()), file=stdout)


if __name__ == "__main__":
    main()
