// The rows and files that a new data folder of the library starts with.
const { createHash } = require("node:crypto");

function uuid(name) {
  const hex = createHash("sha256").update(name).digest("hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

function slugOf(title) {
  const words = title.normalize("NFKD").replace(/[\p{M}']/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? ["book"];
  return words.join("-").slice(0, 60).replace(/-$/, "");
}

const shelves = [
  { slug: "novels", name: "Novels" },
  { slug: "adventure", name: "Adventure & mystery" },
  { slug: "poetry", name: "Poetry and epics" },
  { slug: "science", name: "Science" },
  { slug: "new-arrivals", name: "New arrivals" },
];

const catalogue = {
  novels: [
    ["Pride and Prejudice", "Jane Austen", 1813],
    ["Emma", "Jane Austen", 1815],
    ["Persuasion", "Jane Austen", 1817],
    ["Middlemarch", "George Eliot", 1871],
    ["Silas Marner", "George Eliot", 1861],
    ["Jane Eyre", "Charlotte Brontë", 1847],
    ["Wuthering Heights", "Emily Brontë", 1847],
    ["Great Expectations", "Charles Dickens", 1861],
    ["Bleak House", "Charles Dickens", 1853],
    ["Les Misérables", "Victor Hugo", 1862],
    ["Moby-Dick", "Herman Melville", 1851],
    ["The Age of Innocence", "Edith Wharton", 1920],
  ],
  adventure: [
    ["20,000 Leagues Under the Seas", "Jules Verne", 1870],
    ["Around the World in 80 Days", "Jules Verne", 1872],
    ["The 39 Steps", "John Buchan", 1915],
    ["Treasure Island", "Robert Louis Stevenson", 1883],
    ["Gulliver's Travels", "Jonathan Swift", 1726],
    ["The Time Machine", "H. G. Wells", 1895],
    ["The War of the Worlds", "H. G. Wells", 1898],
    ["The Moonstone", "Wilkie Collins", 1868],
  ],
  poetry: [
    ["Beowulf", "Unknown", null],
    ["The Odyssey", "Homer", null],
    ["Leaves of Grass", "Walt Whitman", 1855],
    ["Paradise Lost", "John Milton", 1667],
  ],
  science: [
    ["On the Origin of Species", "Charles Darwin", 1859],
    ["The Voyage of the Beagle", "Charles Darwin", 1839],
    ["The Chemical History of a Candle", "Michael Faraday", 1861],
    ["Opticks", "Isaac Newton", 1704],
  ],
};

const books = Object.entries(catalogue)
  .flatMap(([shelf, rows]) => rows.map(([title, author, year]) => ({ slug: slugOf(title), title, author, year, shelf })))
  .map((book, n) => ({
    ...book,
    format: ["paperback", "hardcover", "paperback", "audiobook"][n % 4],
    summary: `A reading copy of ${book.title}, in ${["good", "fair", "fine"][n % 3]} condition.`,
    available: 1 + (n % 3),
  }));

const groups = ["Tuesday Book Club", "Hillside School", "Night Readers", "Café Littéraire", "Science Circle"];
const members = [...groups, "Harbour Nursery", "Poetry Workshop", "Walking Group"].map((name, n) => ({
  id: uuid(name),
  name,
  tier: ["standard", "school", "patron"][n % 3],
  finesCents: 0,
}));

const loans = Array.from({ length: 24 }, (_, n) => ({
  id: uuid(`loan ${n}`),
  bookSlug: books[(n * 5) % 18].slug,
  memberId: members[n % 6].id,
  dueOn: `2025-04-${String(n + 1).padStart(2, "0")}`,
  status: n % 5 < 3 ? "open" : "returned",
}));

const files = {
  "notes/emma.md": "The spine is loose.\nThe book club wants six copies in May.\n",
  "notes/wishlist.md": "# Wishlist\n\n- More poetry\n- A second copy of Middlemarch\n- Large-print editions\n",
  "policies/lending rules.txt": "Loans last 21 days.\nA late book costs 20 cents a day.\nSchools don't pay fines.\n",
  "policies/opening-hours.txt": "Monday to Friday: 9-18\nSaturday: 10-14\nSunday: closed\n",
};

module.exports = { slugOf, tables: { shelves, books, members, loans }, files };
