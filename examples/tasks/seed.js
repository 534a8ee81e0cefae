// Usage: node seed.js DATABASE
require("node:fs").writeFileSync(process.argv[2], JSON.stringify([{ id: 1, title: "Write the manual" }]), { flag: "wx" });
