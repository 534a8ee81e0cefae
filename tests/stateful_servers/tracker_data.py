"""The tracker's tables, and the rows and files that a new data folder starts with."""

import json

SCHEMA = """
CREATE TABLE users (username TEXT PRIMARY KEY, role TEXT NOT NULL);
CREATE TABLE projects (key TEXT PRIMARY KEY, name TEXT NOT NULL, archived INTEGER NOT NULL);
CREATE TABLE issues (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project_key TEXT NOT NULL REFERENCES projects,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    priority TEXT NOT NULL,
    assignee TEXT REFERENCES users,
    labels TEXT NOT NULL DEFAULT '[]',
    estimate_hours REAL,
    due_date TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    imported INTEGER NOT NULL DEFAULT 0,
    draft INTEGER NOT NULL DEFAULT 0,
    deleted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    issue_id INTEGER NOT NULL REFERENCES issues,
    body TEXT NOT NULL,
    created_at TEXT NOT NULL
);
"""
USERS = [("backend-dev", "developer"), ("frontend-dev", "developer"), ("qa-lead", "tester"), ("release-bot", "bot")]
PROJECTS = [
    ("WEB", "Web shop", 0),
    ("API", "Public API", 0),
    ("MOB", "Mobile app", 0),
    ("OLD", "Legacy storefront", 1),
]
AREAS = {
    "WEB": ["Checkout", "Sign-in", "Search", "The café menu", "Order history"],
    "API": ["The orders endpoint", "Token refresh"],
    "OLD": ["The catalogue"],
}
FAULTS = ["is slow under load", "doesn't report errors", "fails for 5% of users", "needs tests", "logs too much"]
REMARKS = ["I can reproduce this.", "It's worse on Mondays.", "A fix is in review.", "Verified on staging."]
ATTACHMENTS = {
    "101/steps.txt": "1. Fill the cart\n2. Press Pay\n3. Wait\n",
    "101/timings.csv": "step,seconds\r\ncart,0.2\r\npay,11.4\r\n",
    "102/console output.txt": "Uncaught (in promise) at pay.js:41\n",
    "126/request.json": '{"order": 1842, "expand": ["items"]}\n',
}


def seed(db, attachments):
    db.executescript(SCHEMA)
    db.executemany("INSERT INTO users VALUES (?, ?)", USERS)
    db.executemany("INSERT INTO projects VALUES (?, ?, ?)", PROJECTS)
    subjects = [(key, f"{area} {fault}") for key, areas in AREAS.items() for area in areas for fault in FAULTS]
    for n, (key, title) in enumerate(subjects):
        day = f"2025-{1 + n // 20:02}-{1 + n % 20:02}"
        issue = {
            "id": 101 + n,
            "project_key": key,
            "title": title,
            "body": f"{title}.\n\nSupport has had {2 + n} reports of this since the last release. See the dashboard.",
            "status": ["open", "in_progress", "open", "closed", "blocked"][(n + n // 5) % 5],
            "priority": ["medium", "high", "low", "medium", "urgent", "medium"][n % 6],
            "assignee": None if n % 7 == 4 else USERS[n % 3][0],
            "labels": json.dumps([["bug"], ["bug", "customer"], ["tech-debt"], []][n % 4]),
            "estimate_hours": [2, 0.5, 8, 16][n % 4],
            "due_date": None if n % 7 == 4 else f"2025-06-{28 - n % 28:02}",
            "created_at": f"{day}T09:00:00Z",
            "updated_at": f"{day}T17:00:00Z",
            "imported": n % 6 == 3,
        }
        db.execute(f"INSERT INTO issues ({', '.join(issue)}) VALUES ({', '.join('?' * len(issue))})", [*issue.values()])
        for m in range(12 if n == 0 else n % 3):
            comment = (issue["id"], REMARKS[(n + m) % 4], f"{day}T10:{m:02}:00Z")
            db.execute("INSERT INTO comments (issue_id, body, created_at) VALUES (?, ?, ?)", comment)
    for name, text in ATTACHMENTS.items():
        (attachments / name).parent.mkdir(parents=True, exist_ok=True)
        (attachments / name).write_bytes(text.encode())
