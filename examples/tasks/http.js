// Usage: node http.js PORT DATABASE
const { readFileSync } = require("node:fs");
const http = require("node:http");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { createServer } = require("./tools.js");

const [port, database] = process.argv.slice(2);
const tasks = JSON.parse(readFileSync(database, "utf8"));

http
  .createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const transport = new StreamableHTTPServerTransport({});
    await createServer(tasks).connect(transport);
    await transport.handleRequest(request, response);
  })
  .listen(Number(port), "127.0.0.1");
