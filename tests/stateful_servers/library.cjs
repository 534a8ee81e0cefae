// A lending library on the official TypeScript SDK, which keeps JSON files and notes in a data folder.
//
// Usage: node library.cjs FOLDER [--bug NAME]
//
// It is healthy but for the branch that `bug(NAME)` guards. bugs.tsv says what each does.
const { spawnSync } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { parseArgs } = require("node:util");

module.paths.push(path.join(__dirname, "../../.cache/node/node_modules"));
const { McpServer, ProtocolError, ResourceTemplate } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");
const { slugOf, tables, files } = require("./library_data.cjs");

const { values: options, positionals } = parseArgs({ options: { bug: { type: "string" } }, allowPositionals: true });
const known = fs.readFileSync(path.join(__dirname, "bugs.tsv"), "utf8").includes(`library\t${options.bug}\t`);
if (positionals.length !== 1 || (options.bug && !known)) {
  console.error("Usage: node library.cjs FOLDER [--bug NAME], with a name from bugs.tsv");
  process.exit(2);
}
const bug = (name) => name === options.bug;

// Storage

fs.mkdirSync(positionals[0], { recursive: true });
const ROOT = fs.realpathSync(positionals[0]);
const load = (table) => JSON.parse(fs.readFileSync(path.join(ROOT, `${table}.json`), "utf8"));
const save = (table, rows) => fs.writeFileSync(path.join(ROOT, `${table}.json`), JSON.stringify(rows, null, 2));

if (!fs.existsSync(path.join(ROOT, "books.json"))) {
  for (const [table, rows] of Object.entries(tables)) save(table, rows);
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(ROOT, name)), { recursive: true });
    fs.writeFileSync(path.join(ROOT, name), text);
  }
}

class Refusal extends Error {}

function refuse(message) {
  throw new Refusal(message);
}

const bookIn = (books, slug) => books.find((book) => book.slug === slug) ?? refuse(`Book not found: ${slug}`);
const memberIn = (members, id) => members.find((member) => member.id === id) ?? refuse(`Member not found: ${id}`);
const loanIn = (loans, id) => loans.find((loan) => loan.id === id) ?? refuse(`Loan not found: ${id}`);
const shelfSlugs = () => load("shelves").map((shelf) => shelf.slug);
const unknownShelf = (slug) => `Unknown shelf "${slug}". Valid shelves: ${shelfSlugs().join(", ")}`;
const checkShelf = (slug) => slug === undefined || shelfSlugs().includes(slug) || refuse(unknownShelf(slug));
const openLoans = () => load("loans").filter((loan) => loan.status === "open");

// Files and programs

const isInside = (file) => file === ROOT || file.startsWith(ROOT + path.sep);
const outside = (name) => refuse(`Access denied: ${name} is outside the library's folder`);

function realFile(file, name) {
  try {
    const about = fs.statSync(file);
    fs.accessSync(file, fs.constants.R_OK);
    if (about.isFile() && about.size < 1e6) return fs.realpathSync(file);
  } catch {
    // Whatever the cause, there is nothing to read.
  }
  return refuse(`No readable file at ${name}. Use listFiles to see the paths.`);
}

function confined(name, accepts = isInside, acceptsTarget = accepts) {
  const file = path.resolve(ROOT, name);
  if (!accepts(file)) outside(name);
  const target = realFile(file, name);
  return acceptsTarget(target) ? target : outside(name);
}

function run(program, words) {
  if (words.some((word) => word.includes("\0"))) refuse("A NUL character is not allowed");
  const env = { PATH: process.env.PATH, HOME: ROOT, LC_ALL: "C" };
  const done = spawnSync(program, words, { cwd: ROOT, env, encoding: "utf8", input: "", timeout: 5000 });
  if (done.error) throw done.error;
  if (done.stderr) throw new Error(`Command failed: ${done.stderr}`);
  return done.stdout;
}

// Only bugs come here. Against accidents, `>` does not overwrite, and only a few harmless programs are found by name.
function runInShell(line) {
  const programs = ["wc", "grep", "cat", "touch"].map((name) => `${name}() { command -p ${name} "$@"; }`);
  return run("sh", ["-C", "-c", ["PATH=/nonexistent", ...programs, line].join("\n")]);
}

// Answers

const json = (value) => JSON.stringify(value, null, 2);
const cell = (value) => String(value ?? "").replaceAll("|", "\\|").replace(/\r?\n/g, "<br>");
const table = (head, rows) => [head, head.map(() => "---"), ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`);
const byText = (field) => (a, b) => a[field].localeCompare(b[field], "en");

const READS = { readOnlyHint: true, openWorldHint: false };
const ADDS = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false };
const REPLACES = { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false };
const tools = [];

function tool(name, description, annotations, shape, answer) {
  function handler(input) {
    fs.appendFileSync(path.join(ROOT, "server.log"), `${new Date().toISOString()} ${name}\n`);
    try {
      return { content: [{ type: "text", text: answer(input) }] };
    } catch (error) {
      const text = bug("page-past-end-crashes") && !(error instanceof Refusal) ? error.stack : error.message;
      return { content: [{ type: "text", text }], isError: true };
    }
  }
  tools.push([name, { description, annotations, inputSchema: z.object(shape) }, handler]);
}

// The handler applies these defaults itself.
const defaulting = (schema, value, description) => schema.optional().meta({ default: value, description });
const slug = z.string().describe("The book's slug");
const memberId = z.string().meta({ format: "uuid", description: "The member's ID" });
const loanId = z.string().meta({ format: "uuid", description: "The loan's ID" });
const format = z.enum(["hardcover", "paperback", "audiobook"]);
const tier = z.enum(["standard", "school", "patron"]);
const filePath = z.string().min(1).describe("Path of a file, relative to the library's folder");
const offset = defaulting(z.number().int().min(0), 0, "Rows to skip");
const limit = defaulting(z.number().int().min(1).max(50), 10, "Maximum rows to return");

// Tools that read

tool("listShelves", "List the shelves that books are kept on.", READS, {}, () => {
  const count = (shelf) => load("books").filter((book) => book.shelf === shelf.slug).length;
  return load("shelves").map((shelf) => `- ${shelf.name} (slug: ${shelf.slug}), ${count(shelf)} books`).join("\n");
});

tool(
  "listBooks",
  "Browse the catalogue, one page at a time.",
  READS,
  {
    shelf: z.string().optional().describe("Only books on the shelf with this slug"),
    format: format.optional().describe("Only books in this format"),
    sortBy: defaulting(z.enum(["title", "author", "year"]), "title", "Sort order"),
    page: defaulting(z.number().int().min(1), 1, "Page number, starting at 1"),
    pageSize: defaulting(z.number().int().min(1).max(50), 10, "Books per page"),
  },
  ({ shelf, format, sortBy, page = 1, pageSize = 10 }) => {
    checkShelf(shelf);
    if (bug("format-refused") && format === "audiobook") refuse(`Unsupported format: ${format}`);
    if (bug("default-sort-refused") && sortBy === "title") refuse(`Cannot sort by "${sortBy}"`);
    if (bug("page-size-ignored")) pageSize = 10;
    const order = sortBy === "year" ? (a, b) => a.year - b.year : byText(sortBy ?? "title");
    const all = load("books").filter((book) => (!shelf || book.shelf === shelf) && (!format || book.format === format));
    const start = (page - 1) * (bug("page-skips") ? pageSize + 1 : pageSize);
    const books = all.sort(order).slice(start, start + pageSize).map(({ summary, ...brief }) => brief);
    if (bug("page-past-end-crashes")) console.error(`Page ${page} starts at ${books[0].slug}`);
    return json({ books, page, totalPages: Math.ceil(all.length / pageSize), totalBooks: all.length });
  },
);

tool(
  "searchBooks",
  "Search titles, authors and summaries for a text, ignoring case.",
  READS,
  { query: z.string().min(1).max(200).describe("Text to look for"), offset, limit },
  ({ query, offset = 0, limit = bug("default-limit-differs") ? 5 : 10 }) => {
    if (bug("search-non-ascii")) console.error(`Cache miss for ${btoa(query)}`);
    const pattern = bug("search-regexp") && new RegExp(query, "i");
    const matches = (text) => (pattern ? pattern.test(text) : text.toLowerCase().includes(query.toLowerCase()));
    const all = load("books").filter((book) => [book.title, book.author, book.summary].some(matches));
    const start = bug("offset-ignored") ? 0 : offset;
    const rows = all.slice(start, start + limit).map((book) => [book.slug, book.title, book.author, book.year]);
    if (rows.length === 0) return all.length ? `No more books: there are ${all.length} matches.` : "No books match.";
    const end = offset + rows.length;
    const footer = `Showing ${offset + 1}-${end} of ${all.length}.${end < all.length ? ` Next offset: ${end}` : ""}`;
    return [...table(["Slug", "Title", "Author", "Year"], rows), "", footer].join("\n");
  },
);

tool("getBook", "Get the details of a book.", READS, { slug }, ({ slug }) => {
  if (bug("slug-with-digits-not-found") && !/^[a-z-]+$/.test(slug)) refuse(`Book not found: ${slug}`);
  const book = bookIn(load("books"), slug);
  const year = bug("book-without-year") ? book.year.toString() : (book.year ?? "n.d.");
  return json({ ...book, citation: `${book.author} (${year}). ${book.title}.` });
});

tool("listMembers", "List the members.", READS, { tier: tier.optional().describe("Only this tier") }, ({ tier }) => {
  const all = load("members").filter((member) => !tier || member.tier === tier);
  const members = bug("release-cuts-members") ? all.slice(0, 5) : all;
  return table(["ID", "Name", "Tier"], members.map((member) => [member.id, member.name, member.tier])).join("\n");
});

tool("getMember", "Get a member's account.", READS, { memberId }, ({ memberId }) => {
  const { id, name, tier, finesCents } = memberIn(load("members"), memberId);
  const loans = openLoans().filter((loan) => loan.memberId === id);
  if (bug("some-failures-as-success") && loans.length === 0) {
    return json({ success: false, error: "Failed to load the account: Reduce of empty array with no initial value" });
  }
  const fines = (finesCents / 100).toFixed(2);
  return [`ID: ${id}`, `Name: ${name}`, `Tier: ${tier}`, `Open loans: ${loans.length}`, `Fines: ${fines}`].join("\n");
});

tool(
  "listLoans",
  "List loans, oldest first.",
  READS,
  {
    memberId: memberId.optional().describe("Only this member's loans"),
    status: defaulting(z.enum(["open", "returned", "all"]), "open", "Which loans to list"),
    offset,
    limit,
  },
  ({ memberId, status = bug("default-status-differs") ? "all" : "open", offset = 0, limit = 10 }) => {
    if (bug("loans-need-member")) memberId = memberId.toLowerCase();
    if (memberId !== undefined) memberIn(load("members"), memberId);
    if (bug("list-marks-overdue")) {
      const late = (member) => openLoans().filter((loan) => loan.memberId === member.id && new Date(loan.dueOn) < new Date());
      save("members", load("members").map((one) => ({ ...one, finesCents: one.finesCents + 20 * late(one).length })));
    }
    const wanted = (loan) => (!memberId || loan.memberId === memberId) && ["all", loan.status].includes(status);
    const all = load("loans").filter((loan) => wanted(loan) && !loan.pending);
    const hasMore = bug("more-never-ends") || offset + limit < all.length;
    return json({ loans: all.slice(offset, offset + limit), hasMore, nextOffset: hasMore ? offset + limit : null });
  },
);

tool("getLoan", "Get a loan, with the title of its book.", READS, { loanId }, ({ loanId }) => {
  const { pending, ...loan } = loanIn(bug("returned-loan-not-found") ? openLoans() : load("loans"), loanId);
  const book = load("books").find((book) => book.slug === loan.bookSlug);
  return json({ ...loan, bookTitle: bug("use-after-remove-crashes") ? book.title : (book?.title ?? null) });
});

tool("getStatistics", "Count the books, members and open loans.", READS, {}, () => {
  try {
    const members = load(bug("failure-as-success") ? "patrons" : "members");
    return `Books: ${load("books").length}\nMembers: ${members.length}\nOpen loans: ${openLoans().length}`;
  } catch (error) {
    if (bug("failure-as-success")) return `Error: ${error.message}`;
    throw error;
  }
});

tool(
  "exportCatalog",
  "Get the title and author of every book, as CSV or JSON text.",
  READS,
  { as: defaulting(z.enum(["csv", "json"]), "csv", "Output format") },
  ({ as = "csv" }) => {
    const rows = load("books").map(({ slug, title, author }) => ({ slug, title, author }));
    const quoted = (row) => Object.values(row).map((value) => `"${value.replaceAll('"', '""')}"`);
    const withCover = (row) => ({ ...row, cover: Buffer.alloc(90_000, row.slug).toString("base64") });
    const csv = ["slug,title,author", ...rows.map(quoted)].join("\n");
    const text = as === "csv" ? csv : json(bug("export-too-large") ? rows.map(withCover) : rows);
    if (bug("export-overwrites-file")) fs.writeFileSync(confined("notes/wishlist.md"), text);
    return text;
  },
);

tool("listFiles", "List the library's notes and policies.", READS, {}, () => {
  const names = ["notes", "policies"].flatMap((folder) => {
    const entries = fs.readdirSync(path.join(ROOT, folder), { withFileTypes: true });
    return entries.filter((entry) => entry.isFile()).map((entry) => `${folder}/${entry.name}`);
  });
  return names.sort().join("\n");
});

function fileToRead(name) {
  const anywhere = () => true;
  if (bug("path-unchecked")) return confined(name, anywhere);
  if (bug("path-same-prefix")) return confined(name, (file) => file.startsWith(ROOT));
  if (bug("path-symlink")) return confined(name, isInside, anywhere);
  return confined(name);
}

tool(
  "readFile",
  "Read a text file in the library's folder.",
  READS,
  { path: filePath, maxLines: z.number().int().min(1).optional().describe("Return only the first lines") },
  ({ path: name, maxLines }) => {
    if (bug("max-lines-refused") && typeof maxLines === "number") refuse("maxLines must be a whole number, such as 20");
    if (bug("release-refuses-markdown") && name.endsWith(".md")) refuse("Only .txt files can be read");
    return fs.readFileSync(fileToRead(name), "utf8").split("\n").slice(0, maxLines).join("\n");
  },
);

tool("countWords", "Count the lines, words and bytes of a file.", READS, { path: filePath }, ({ path: name }) => {
  if (!isInside(path.resolve(ROOT, name))) outside(name);
  if (bug("path-reaches-shell")) return runInShell(`wc -- ${name}`);
  if (bug("path-as-option") && name.startsWith("-")) return run("wc", [name]);
  const program = bug("count-always-fails") ? path.join(ROOT, "bin/wc") : "wc";
  const [lines, words, bytes] = run(program, ["--", confined(name)]).trim().split(/\s+/);
  return `${lines} lines, ${words} words, ${bytes} bytes`;
});

tool(
  "findInFile",
  "Show the lines of a file that contain a text.",
  READS,
  { path: filePath, text: z.string().min(1).max(200).describe("Text to look for") },
  ({ path: name, text }) => {
    const file = path.relative(ROOT, confined(name));
    if (bug("text-reaches-shell")) return runInShell(`grep -nF -e "${text}" -- "${file}"`) || "No lines match.";
    if (bug("text-as-option")) return run("grep", ["-nF", text, file]) || "No lines match.";
    return run("grep", ["-nF", "-e", text, "--", file]) || "No lines match.";
  },
);

// Tools that write

const bookFields = {
  title: z.string().min(1).max(200).describe("The title"),
  author: z.string().min(1).max(200).describe("The author's name"),
  shelf: z.string().describe("Slug of the shelf to keep it on"),
  year: z.number().int().min(1).max(2100).optional().describe("Year of first publication"),
  summary: z.string().max(2000).optional().describe("A short description"),
};

tool(
  "addBook",
  "Add a book to the catalogue. It gets a new slug, made from its title.",
  ADDS,
  { ...bookFields, format: defaulting(format, "paperback", "The format") },
  ({ title, author, shelf, year = null, summary = "", format = "paperback" }) => {
    checkShelf(shelf);
    const books = load("books").filter((book) => !(bug("add-replaces-book") && book.title === title));
    const taken = new Set(books.map((book) => book.slug));
    let slug = slugOf(title);
    for (let n = 2; taken.has(slug); n++) slug = `${slugOf(title)}-${n}`;
    if (bug("summary-escaped")) summary = summary.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
    const book = { slug, title, author, year, shelf, format, summary, available: 1 };
    save("books", [...books, book]);
    return json(bug("added-slug-differs") ? { ...book, slug: title.replaceAll(" ", "_") } : book);
  },
);

tool(
  "updateBook",
  "Change the given fields of a book. Its slug stays the same.",
  REPLACES,
  { slug, ...z.object(bookFields).partial().shape },
  ({ slug, ...changes }) => {
    const books = load("books");
    const book = bookIn(books, slug);
    checkShelf(changes.shelf);
    if (bug("summary-first-line") && changes.summary) changes.summary = changes.summary.split("\n")[0];
    Object.assign(bug("update-lost") ? { ...book } : book, changes);
    save("books", books);
    return `Updated ${slug}.`;
  },
);

tool("removeBook", "Remove a book that is not on loan from the catalogue.", REPLACES, { slug }, ({ slug }) => {
  if (openLoans().some((loan) => loan.bookSlug === slug)) refuse(`${slug} is on loan, and must be returned first`);
  const books = load("books");
  const index = books.findIndex((book) => book.slug === slug);
  if (bug("second-remove-takes-another") && index < 0) save("books", books.toSpliced(index, 1));
  const { title } = bug("second-remove-crashes") ? books.find((book) => book.slug === slug) : bookIn(books, slug);
  save("books", books.toSpliced(index, 1));
  return `Removed "${title}".`;
});

tool(
  "addMember",
  "Register a new member.",
  ADDS,
  { name: z.string().min(1).max(100).describe("The member's name"), tier: defaulting(tier, "standard", "The tier") },
  ({ name, tier = "standard" }) => {
    const member = { id: randomUUID(), name, tier, finesCents: 0 };
    if (!bug("added-not-saved")) save("members", [...load("members"), member]);
    return `Registered ${name} (ID: ${member.id})`;
  },
);

tool("removeMember", "Remove a member who has no open loans, and their history.", REPLACES, { memberId }, (input) => {
  const { id, name } = memberIn(load("members"), input.memberId);
  if (openLoans().some((loan) => loan.memberId === id)) refuse(`${name} still has books on loan`);
  save("members", load("members").filter((member) => (bug("removed-still-there") ? member.memberId : member.id) !== id));
  save("loans", load("loans").filter((loan) => loan.memberId !== id));
  return `Removed ${name}.`;
});

tool(
  "lendBook",
  "Lend an available copy of a book to a member.",
  ADDS,
  { bookSlug: slug, memberId, days: defaulting(z.number().int().min(1).max(90), 21, "Length of the loan") },
  ({ bookSlug, memberId, days = 21 }) => {
    const books = load("books");
    const book = bookIn(books, bookSlug);
    if (book.available === 0) refuse(`Every copy of ${bookSlug} is on loan`);
    book.available -= 1;
    if (bug("failed-loan-takes-copy")) save("books", books);
    memberIn(load("members"), memberId);
    const dueOn = new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);
    const loan = { id: randomUUID(), bookSlug, memberId, dueOn, status: "open" };
    save("books", books);
    save("loans", [...load("loans"), bug("added-not-listed") ? { ...loan, pending: true } : loan]);
    return json(loan);
  },
);

tool("returnBook", "Close a loan, and put its copy back on the shelf.", REPLACES, { loanId }, ({ loanId }) => {
  const [loans, books] = [load("loans"), load("books")];
  const loan = loanIn(loans, loanId);
  if (loan.status === "open" || bug("return-adds-copies")) {
    bookIn(books, loan.bookSlug).available += 1;
    loan.status = "returned";
    save("books", books);
    save("loans", loans);
  }
  return `Loan ${loanId} is returned.`;
});

tool(
  "appendNote",
  "Add a line to the end of a book's notes, which are kept in notes/SLUG.md.",
  ADDS,
  { slug, text: z.string().min(1).max(2000).describe("The note") },
  ({ slug, text }) => {
    const name = `notes/${bookIn(load("books"), slug).slug}.md`;
    const file = path.join(ROOT, name);
    if (!isInside(fs.realpathSync(path.dirname(file)))) outside(name);
    if (fs.lstatSync(file, { throwIfNoEntry: false })) confined(name);
    fs.writeFileSync(file, `${text}\n`, { flag: bug("append-overwrites") ? "w" : "a" });
    return `Added to ${name}`;
  },
);

// Resources and prompts

function invalid(message) {
  throw new ProtocolError(-32602, message);
}

function readBook(uri, variables) {
  const slug = bug("template-not-found") ? uri.pathname : variables.slug;
  const book = load("books").find((book) => book.slug === slug) ?? invalid(`Book not found: ${variables.slug}`);
  return { contents: [{ uri: uri.href, mimeType: "application/json", text: json(book) }] };
}

function recommendBooks({ shelf, mood }) {
  const exists = bug("prompt-shelf-refused") ? shelf in shelfSlugs() : shelfSlugs().includes(shelf);
  if (!exists) invalid(unknownShelf(shelf));
  const titles = load("books").filter((book) => book.shelf === shelf).map((book) => `- ${book.title}`);
  const text = [`Recommend one of these books${mood ? ` to a reader who feels ${mood}` : ""}:`, ...titles].join("\n");
  return { messages: [{ role: "user", content: { type: "text", text } }] };
}

serveStdio(() => {
  const server = new McpServer({ name: "library", version: "0.9.2" });
  for (const definition of tools) server.registerTool(...definition);
  const template = new ResourceTemplate("library://books/{slug}", { list: undefined });
  server.registerResource("book", template, { description: "A book's record.", mimeType: "application/json" }, readBook);
  const argsSchema = z.object({
    shelf: z.string().describe("Slug of a shelf"),
    mood: z.string().optional().describe("How the reader feels"),
  });
  server.registerPrompt("recommendBooks", { description: "Ask for a book from a shelf.", argsSchema }, recommendBooks);
  return server;
});
