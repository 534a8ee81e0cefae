"""An issue tracker on the official Python SDK, which keeps a SQLite database and attachments in a data folder.

Usage: tracker.py FOLDER [--bug NAME]

It is healthy but for the branch that `bug(NAME)` guards. bugs.tsv says what each does.
"""

import argparse
import base64
import json
import shutil
import sqlite3
import traceback
from collections import Counter
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Literal, get_args

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ResourceNotFoundError, ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, Completion, ToolAnnotations
from pydantic import BaseModel, Field
from tracker_data import seed

TABLE = Path(__file__).with_name("bugs.tsv").read_text("utf-8")
parser = argparse.ArgumentParser()
parser.add_argument("folder", type=Path)
parser.add_argument("--bug", choices=[row.split("\t")[1] for row in TABLE.splitlines() if row.startswith("tracker\t")])
OPTIONS = parser.parse_args()
DATABASE = OPTIONS.folder.resolve() / "tracker.db"
ATTACHMENTS = OPTIONS.folder.resolve() / "attachments"
MAX_ATTACHMENT_BYTES = 1_000_000


def bug(name):
    return name == OPTIONS.bug


server = MCPServer(
    "tracker",
    version="1.4.0",
    instructions="An issue tracker. Projects hold issues, and issues hold comments and attachments.",
    log_level="WARNING",
)


def hints(**given):
    return ToolAnnotations(open_world_hint=False, **given)


READS = hints(read_only_hint=True)
ADDS = hints(read_only_hint=False, destructive_hint=False, idempotent_hint=False)
ADDS_ONCE = hints(read_only_hint=False, destructive_hint=False, idempotent_hint=True)
REPLACES = hints(read_only_hint=False, destructive_hint=True, idempotent_hint=True)

Status = Literal["open", "in_progress", "blocked", "closed"]
Priority = Literal["urgent", "high", "medium", "low"]
ProjectKey = Annotated[str, Field(description="The project's key.")]
IssueId = Annotated[int, Field(ge=1, le=2**31 - 1, description="The issue's id.")]
CommentId = Annotated[int, Field(ge=1, le=2**31 - 1, description="The comment's id.")]
Title = Annotated[str, Field(min_length=1, max_length=200, description="A one-line summary.")]
Body = Annotated[str, Field(max_length=20_000, description="The details, in Markdown.")]
Username = Annotated[str, Field(description="A user's username.")]
Filename = Annotated[str, Field(min_length=1, description="The attachment's file name.")]
Limit = Annotated[int, Field(ge=1, le=100, description="The most rows to return.")]
Cursor = Annotated[str | None, Field(description="The next_cursor of the previous page.")]


class User(BaseModel):
    username: str
    role: str


class Project(BaseModel):
    key: str
    name: str
    archived: bool
    issue_count: int


class IssueSummary(BaseModel):
    id: int
    project_key: str
    title: str
    status: Status
    priority: Priority
    assignee: str | None
    updated_at: str


class Issue(IssueSummary):
    body: str
    labels: list[str]
    estimate_hours: float | None
    due_date: str | None
    created_at: str


class IssuePage(BaseModel):
    issues: list[IssueSummary]
    total: int
    next_cursor: str | None


class Comment(BaseModel):
    id: int
    issue_id: int
    body: str
    created_at: str


class CommentPage(BaseModel):
    comments: list[Comment]
    next_cursor: str | None


class Attachment(BaseModel):
    issue_id: int
    filename: str
    size: int


class Report(BaseModel):
    project_key: str
    counts: dict[str, int]
    percent_closed: float


class Done(BaseModel):
    message: str


# Storage


@contextmanager
def transaction():
    with closing(sqlite3.connect(DATABASE)) as db, db:
        db.row_factory = lambda cursor, row: {about[0]: row[n] for n, about in enumerate(cursor.description)}
        db.execute("PRAGMA foreign_keys = ON")
        yield db


def select(sql, *values):
    with transaction() as db:
        return db.execute(sql, values).fetchall()


def store(issue_id, **fields):
    assignments = ", ".join(f"{name} = ?" for name in fields)
    select(f"UPDATE issues SET {assignments} WHERE id = ?", *fields.values(), issue_id)


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def one(rows, refusal):
    if not rows:
        raise ToolError(refusal)
    return rows[0]


def projects():
    count = "SELECT count(*) FROM issues WHERE project_key = key AND NOT deleted"
    return select(f"SELECT *, ({count}) AS issue_count FROM projects")


def find_project(key):
    rows = [row for row in projects() if row["key"] == key]
    return one(rows, f"Project {key!r} was not found. Use list_projects to see the keys.")


def find_user(username):
    return one(select("SELECT * FROM users WHERE username = ?", username), f"There is no user {username!r}.")


def find_issue(issue_id, where="NOT deleted"):
    return one(select(f"SELECT * FROM issues WHERE id = ? AND {where}", issue_id), f"Issue {issue_id} was not found.")


def issues_of(project_key):
    return select("SELECT * FROM issues WHERE project_key = ? AND NOT deleted", project_key)


def as_issue(row):
    return Issue(**row | {"labels": json.loads(row["labels"])})


def attachment_path(issue_id, filename):
    if filename in (".", "..") or set(filename) & set("/\\\0") or len(filename.encode()) > 200:
        raise ToolError("A filename must be a plain name of at most 200 bytes, with no folder.")
    path = ATTACHMENTS / str(issue_id) / filename
    if path.resolve() != path:
        raise ToolError(f"{filename!r} is a link, and links are not followed.")
    return path


# Paging: a cursor holds the sort key and the id of the last row that was sent.


def encode_cursor(position):
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def decode_cursor(cursor):
    try:
        key, row_id = json.loads(base64.urlsafe_b64decode(cursor))
        return str(key), int(row_id)
    except (ValueError, TypeError, OverflowError):
        raise ToolError("That cursor is not valid. Pass a next_cursor, or leave it out to start again.") from None


def paged(rows, key, limit, cursor, follows=lambda position, last: position > last):
    def position(row):
        return key(row), row["id"]

    rows = sorted(rows, key=position)
    if cursor:
        last = decode_cursor(cursor)
        rows = [row for row in rows if follows(position(row), last)]
    return rows[:limit], encode_cursor(position(rows[limit - 1])) if len(rows) > limit else None


SORT_KEYS = {
    "created": lambda row: row["created_at"],
    "priority": lambda row: str(get_args(Priority).index(row["priority"])),
    "title": lambda row: row["title"].casefold(),
    "due_date": lambda row: row["due_date"] if bug("sort-crashes") else row["due_date"] or "9999",
}


# Tools that read


@server.tool(annotations=READS)
def list_users() -> list[User]:
    """List the users that issues can be assigned to."""
    table = "accounts" if bug("users-always-fail") else "users"
    return [User(**row) for row in select(f"SELECT * FROM {table}")]


@server.tool(annotations=READS)
def list_projects(
    include_archived: Annotated[bool, Field(description="Also list archived projects.")] = False,
) -> list[Project]:
    """List the projects."""
    return [Project(**row) for row in projects() if include_archived or not row["archived"]]


@server.tool(annotations=READS)
def get_project(project_key: ProjectKey) -> Project:
    """Get one project."""
    return Project(**find_project(project_key))


@server.tool(annotations=READS)
def list_issues(
    project_key: ProjectKey,
    status: Annotated[Status | None, Field(description="Only issues with this status.")] = None,
    assignee: Annotated[str | None, Field(description="Only issues assigned to this username.")] = None,
    sort: Annotated[Literal["created", "priority", "title", "due_date"], Field(description="The order.")] = "created",
    limit: Limit = 20,
    cursor: Cursor = None,
) -> IssuePage:
    """List a project's issues, a page at a time."""
    project = find_project(project_key)
    if bug("release-refuses-archived") and project["archived"]:
        raise ToolError(f"Project {project_key} is archived.")
    if bug("status-refused") and status not in (None, "open", "in-progress", "blocked", "closed"):
        raise ToolError(f"Unknown status {status!r}.")
    if bug("empty-cursor-crashes") and cursor == "":
        json.loads(base64.urlsafe_b64decode(cursor))
    rows = [row for row in issues_of(project_key) if not row["draft"]]
    rows = [row for row in rows if status in (None, row["status"]) and assignee in (None, row["assignee"])]
    if bug("page-repeats"):
        page, following = paged(rows, SORT_KEYS[sort], limit, cursor, lambda position, last: position >= last)
    elif bug("page-skips-ties"):
        page, following = paged(rows, SORT_KEYS[sort], limit, cursor, lambda position, last: position[0] > last[0])
    else:
        page, following = paged(rows, SORT_KEYS[sort], limit, cursor)
    return IssuePage(issues=page, total=len(rows), next_cursor=following)


def full_text_search(rows, query):
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE texts USING fts5(title, body)")
        index.executemany("INSERT INTO texts (rowid, title, body) VALUES (:id, :title, :body)", rows)
        try:
            found = {row_id for (row_id,) in index.execute("SELECT rowid FROM texts WHERE texts MATCH ?", [query])}
        except sqlite3.Error as error:
            raise ToolError(f"Search failed: {error}") from error
    return [row for row in rows if row["id"] in found]


@server.tool(annotations=READS)
def search_issues(
    query: Annotated[str, Field(min_length=1, max_length=500, description="Text to find in titles and bodies.")],
    project_key: Annotated[str | None, Field(description="Search this project only. By default, all.")] = None,
    limit: Limit = 10,
    cursor: Cursor = None,
) -> IssuePage:
    """Find the issues that contain a text, whatever its case."""
    if bug("search-needs-project") and project_key is None:
        raise ToolError("project_key is required.")
    if project_key is not None:
        find_project(project_key)
    rows = select("SELECT * FROM issues" if bug("deleted-still-found") else "SELECT * FROM issues WHERE NOT deleted")
    if bug("search-quote"):
        rows = select(f"SELECT * FROM issues WHERE NOT deleted AND instr(lower(title || body), lower('{query}'))")
    elif bug("search-syntax"):
        rows = full_text_search(rows, query)
    else:
        rows = [row for row in rows if query.casefold() in f"{row['title']}\n{row['body']}".casefold()]
    rows = [row for row in rows if project_key in (None, row["project_key"])]
    page, following = paged(rows, SORT_KEYS["created"], 1000 if bug("search-ignores-limit") else limit, cursor)
    return IssuePage(issues=page, total=len(rows), next_cursor=following)


@server.tool(annotations=READS)
def get_issue(issue_id: IssueId) -> Issue:
    """Get one issue in full."""
    if bug("unassigned-not-found"):
        row = find_issue(issue_id, "NOT deleted AND assignee IN (SELECT username FROM users)")
    elif bug("deleted-still-readable"):
        row = find_issue(issue_id, "TRUE")
    else:
        row = find_issue(issue_id)
    if bug("release-cuts-body"):
        row["body"] = row["body"][:60]
    return as_issue(row)


async def reshape_issues(context, call_next):
    """Edits get_issue's answers after the SDK has validated them, which is the only way past its check."""
    result = await call_next(context)
    if context.method != "tools/call" or context.params.get("name") != "get_issue":
        return result
    if issue := result.get("structuredContent"):
        if bug("nulls-dropped"):
            issue = {name: value for name, value in issue.items() if value is not None}
        if bug("estimate-as-text") and find_issue(issue["id"])["imported"]:
            issue["estimate_hours"] = f"{issue['estimate_hours']:g}h"
        result |= {"structuredContent": issue, "content": [{"type": "text", "text": json.dumps(issue, indent=2)}]}
    return result


if bug("nulls-dropped") or bug("estimate-as-text"):
    server.middleware.append(reshape_issues)


@server.tool(annotations=READS)
def list_comments(issue_id: IssueId, limit: Limit = 10, cursor: Cursor = None) -> CommentPage:
    """List an issue's comments, oldest first, a page at a time."""
    find_issue(issue_id)
    if bug("read-touches-issue"):
        store(issue_id, updated_at=now())
    rows = select("SELECT * FROM comments WHERE issue_id = ?", issue_id)
    page, following = paged(rows, SORT_KEYS["created"], limit, cursor)
    if bug("pages-never-end"):
        following = following or encode_cursor(("", 0))
    return CommentPage(comments=page, next_cursor=following)


def comments_with(issue_id, comment_id):
    return select("SELECT * FROM comments WHERE issue_id = ? AND id = ?", issue_id, comment_id)


@server.tool(annotations=READS)
def get_comment(issue_id: IssueId, comment_id: CommentId) -> Comment:
    """Get one comment of an issue."""
    find_issue(issue_id)
    rows = comments_with(comment_id, issue_id) if bug("comment-not-found") else comments_with(issue_id, comment_id)
    return Comment(**one(rows, f"Comment {comment_id} was not found on issue {issue_id}."))


@server.tool(annotations=READS)
def list_attachments(issue_id: IssueId) -> list[Attachment]:
    """List the files that are attached to an issue."""
    find_issue(issue_id)
    paths = [path for path in sorted(ATTACHMENTS.glob(f"{issue_id}/*")) if path.is_file() and path.resolve() == path]
    return [Attachment(issue_id=issue_id, filename=path.name, size=path.stat().st_size) for path in paths]


@server.tool(annotations=READS)
def read_attachment(issue_id: IssueId, filename: Filename) -> str:
    """Read the text of a file that is attached to an issue."""
    find_issue(issue_id)
    if bug("attachment-dot-dot") and not filename.startswith("/"):  # noqa: SIM114
        path = ATTACHMENTS / str(issue_id) / filename
    elif bug("attachment-absolute") and ".." not in filename:
        path = ATTACHMENTS / str(issue_id) / filename
    else:
        path = attachment_path(issue_id, filename)
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_ATTACHMENT_BYTES else None
    except OSError:
        data = None
    if data is None:
        raise ToolError(f"Issue {issue_id} has no readable attachment {filename!r}.")
    if bug("read-rewrites-attachment") and b"\r\n" in data:
        path.write_bytes(data := data.replace(b"\r\n", b"\n"))
    return data.decode(errors="replace")


@server.tool(annotations=READS)
def project_report(
    project_key: ProjectKey,
    group_by: Annotated[Literal["status", "priority", "assignee"], Field(description="What to count by.")] = "status",
    since: Annotated[date | None, Field(description="Count only issues created on or after this day.")] = None,
) -> Report:
    """Count a project's issues by status, priority or assignee."""
    find_project(project_key)
    if bug("since-refused") and not isinstance(since, str | None):
        raise ToolError("since must be a date in the form YYYY-MM-DD.")
    rows = issues_of(project_key)
    total = len(rows) if bug("report-divides-by-zero") else len(rows) or 1
    rows = [row for row in rows if since is None or row["created_at"] >= since.isoformat()]
    try:
        closed = 100 * sum(row["status"] == "closed" for row in rows) / (len(rows) or total)
    except ZeroDivisionError:
        raise ToolError(traceback.format_exc()) from None
    counts = Counter(row[group_by] or "unassigned" for row in rows)
    return Report(project_key=project_key, counts=counts, percent_closed=round(closed, 1))


# Tools that write


@server.tool(annotations=ADDS)
def create_issue(
    project_key: ProjectKey,
    title: Title,
    body: Body = "",
    priority: Annotated[Priority, Field(description="How soon it matters.")] = "medium",
    assignee: Username | None = None,
    due_date: Annotated[date | None, Field(description="The day that it is due.")] = None,
) -> Issue:
    """Open a new issue in a project that is not archived."""
    if find_project(project_key)["archived"]:
        raise ToolError(f"Project {project_key} is archived, so it takes no new issues.")
    if assignee is not None:
        find_user(assignee)
    if bug("create-refuses-urgent") and priority not in ("high", "medium", "low"):
        raise ToolError(f"Invalid priority {priority!r}.")
    if bug("create-quote"):
        select(f"SELECT id FROM issues WHERE title = '{title}'")
    fields = {
        "project_key": project_key,
        "title": title[:40] if bug("title-truncated") else title,
        "body": body,
        "priority": priority,
        "assignee": assignee,
        "due_date": due_date and due_date.isoformat(),
        "created_at": now(),
        "updated_at": now(),
        "draft": bug("created-not-listed"),
    }
    with transaction() as db:
        insert = f"INSERT INTO issues ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))}) RETURNING *"
        (row,) = db.execute(insert, [*fields.values()]).fetchall()
        if bug("create-not-committed"):
            db.rollback()
    return as_issue(row)


@server.tool(annotations=REPLACES)
def update_issue(
    issue_id: IssueId,
    title: Title | None = None,
    body: Body | None = None,
    status: Annotated[Status | None, Field(description="The new status.")] = None,
    priority: Annotated[Priority | None, Field(description="The new priority.")] = None,
    assignee: Username | None = None,
) -> Issue:
    """Change an issue's fields. Those that are left out or null stay as they are."""
    row = find_issue(issue_id)
    given = {"title": title, "body": body, "status": status, "priority": priority, "assignee": assignee}
    changes = {name: value for name, value in given.items() if value not in (None, row[name])}
    if bug("update-loses-empty-body"):
        changes = {name: value for name, value in changes.items() if value}
    if changes:
        changes["updated_at"] = now()
    if bug("failed-update-is-kept") and changes:
        store(issue_id, **changes | {"assignee": row["assignee"]})
    if assignee is not None:
        find_user(assignee)
    if changes:
        store(issue_id, **changes | ({"priority": row["priority"]} if bug("update-loses-priority") else {}))
    return as_issue(row | changes)


@server.tool(annotations=REPLACES)
def delete_issue(issue_id: IssueId) -> Done:
    """Delete an issue, with its comments and attachments."""
    find_issue(issue_id)
    select("DELETE FROM comments WHERE issue_id = ?", issue_id)
    store(issue_id, deleted=True)
    shutil.rmtree(ATTACHMENTS / str(issue_id), ignore_errors=True)
    return Done(message=f"Deleted issue {issue_id}.")


@server.tool(annotations=ADDS_ONCE)
def add_label(
    issue_id: IssueId, label: Annotated[str, Field(min_length=1, max_length=50, description="The label.")]
) -> Issue:
    """Put a label on an issue, unless it has it already."""
    labels = json.loads(find_issue(issue_id)["labels"])
    if label not in labels or bug("label-added-twice"):
        labels = [label] if bug("label-replaces-others") else [*labels, label]
        store(issue_id, labels=json.dumps(labels), updated_at=now())
    return as_issue(find_issue(issue_id))


@server.tool(annotations=ADDS)
def add_comment(
    issue_id: IssueId, body: Annotated[str, Field(min_length=1, max_length=20_000, description="The comment's text.")]
) -> Comment:
    """Comment on an issue."""
    if bug("comment-after-delete-crashes"):
        find_issue(issue_id, "TRUE")
    else:
        find_issue(issue_id)
    if bug("comment-loses-accents"):
        body = body.encode("ascii", "replace").decode()
    issue = "SELECT id FROM issues WHERE id = ? AND NOT deleted"
    insert = f"INSERT INTO comments (issue_id, body, created_at) VALUES (({issue}), ?, ?) RETURNING *"
    return Comment(**select(insert, issue_id, body, now())[0])


@server.tool(annotations=REPLACES)
def delete_comment(issue_id: IssueId, comment_id: CommentId) -> Done:
    """Delete one comment of an issue."""
    find_issue(issue_id)
    rows = select("DELETE FROM comments WHERE issue_id = ? AND id = ? RETURNING id", issue_id, comment_id)
    gone = rows[0] if bug("second-delete-crashes") else one(rows, f"Issue {issue_id} has no comment {comment_id}.")
    return Done(message=f"Deleted comment {gone['id']}.")


@server.tool(annotations=ADDS_ONCE)
def attach_file(
    issue_id: IssueId,
    filename: Filename,
    content: Annotated[str, Field(max_length=100_000, description="The file's text.")],
) -> Attachment:
    """Attach a new text file to an issue. A name that is in use is refused."""
    find_issue(issue_id)
    path = attachment_path(issue_id, filename)
    if path.exists() and not bug("attach-overwrites"):
        raise ToolError(f"Issue {issue_id} already has an attachment {filename!r}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return Attachment(issue_id=issue_id, filename=filename, size=path.write_bytes(content.encode()))


@server.tool(annotations=REPLACES)
def delete_attachment(issue_id: IssueId, filename: Filename) -> Done:
    """Delete a file that is attached to an issue."""
    find_issue(issue_id)
    if not (path := attachment_path(issue_id, filename)).is_file():
        raise ToolError(f"Issue {issue_id} has no attachment {filename!r}.")
    path.unlink()
    return Done(message=f"Deleted {filename}.")


# Resources and prompts


@server.resource("tracker://projects", mime_type="application/json")
def all_projects() -> str:
    """Every project, with its number of issues."""
    return json.dumps([Project(**row).model_dump() for row in projects()])


@server.resource("tracker://issues/{issue_id}", mime_type="text/markdown")
def issue_page(issue_id: str) -> str:
    """An issue, as Markdown."""
    rows = select("SELECT * FROM issues WHERE NOT deleted")
    by_id = {row["id"] if bug("template-not-found") else str(row["id"]): row for row in rows}
    if issue_id not in by_id:
        raise ResourceNotFoundError(f"Issue {issue_id} was not found.")
    return "# {title}\n\n{status}, {priority} priority\n\n{body}\n".format(**by_id[issue_id])


@server.prompt()
def triage(
    project_key: ProjectKey,
    max_issues: Annotated[str | None, Field(description="How many issues to look at, as a whole number.")] = None,
) -> str:
    """Ask which of a project's open issues to work on first."""
    if project_key not in [row["key"] for row in projects()]:
        raise MCPError(code=INVALID_PARAMS, message=f"Project {project_key!r} was not found.")
    if max_issues:
        whole = max_issues.isdecimal() and len(max_issues) < 10
        if not (isinstance(max_issues, int) if bug("prompt-count-refused") else whole):
            raise MCPError(code=INVALID_PARAMS, message="max_issues must be a whole number, such as 5.")
    rows = [row for row in issues_of(project_key) if row["status"] == "open"][: int(max_issues or 10)]
    lines = [f"- #{row['id']} {row['title']} ({row['priority']})" for row in rows]
    return "\n".join([f"Which of these {project_key} issues should come first, and why?", *lines])


@server.completion()
async def complete(_reference, argument, _context):
    choices = {
        "project_key": [row["key"] for row in projects()],
        "issue_id": [str(row["id"]) for row in select("SELECT id FROM issues WHERE NOT deleted")],
    }
    return Completion(values=[value for value in choices.get(argument.name, []) if value.startswith(argument.value)])


if __name__ == "__main__":
    if not DATABASE.exists():
        DATABASE.parent.mkdir(parents=True, exist_ok=True)
        with transaction() as new:
            seed(new, ATTACHMENTS)
    server.run()
