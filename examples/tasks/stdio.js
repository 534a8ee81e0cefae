const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { createServer } = require("./tools.js");

createServer([{ id: 1, title: "Write the manual" }]).connect(new StdioServerTransport());
