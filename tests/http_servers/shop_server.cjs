// A shop on the official TypeScript SDK. PORT, DATABASE and NODE_PATH come from the environment.
// `node shop_server.cjs seed` fills the database. release.json in the working directory says what this release offers.
const fs = require("node:fs");
const { PORT, DATABASE } = process.env;
if (process.argv[2] === "seed") return fs.writeFileSync(DATABASE, JSON.stringify({ rope: 5, sail: 90 }), { flag: "wx" });

const { getRequestListener } = require("@hono/node-server");
const sdk = require("@modelcontextprotocol/server");
const { z } = require("zod");
const release = JSON.parse(fs.readFileSync("release.json"));
const stock = () => JSON.parse(fs.readFileSync(DATABASE));
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const annotations = { readOnlyHint: true };

function shop() {
  const server = new sdk.McpServer({ name: "shop", version: release.version }, { instructions: `Serves ${DATABASE}.` });
  for (const [name, description] of Object.entries(release.tools)) {
    server.registerTool(name, { description, annotations }, () => text(stock()));
  }
  const inputSchema = z.object({ item: z.enum(Object.keys(stock())) });
  server.registerTool("sell", { description: `Sell an item at http://127.0.0.1:${PORT}.`, inputSchema }, ({ item }) => {
    const left = { ...stock(), [item]: stock()[item] - 1 };
    fs.writeFileSync(DATABASE, JSON.stringify(left));
    return text({ left: left[item], database: DATABASE, port: Number(PORT), receipt: `http://localhost:${PORT}/1` });
  });
  server.registerResource("stock", `file://${DATABASE}`, { description: "The whole stock." }, (uri) => ({
    contents: [{ uri: uri.href, text: fs.readFileSync(uri, "utf8") }],
  }));
  return server;
}

const handler = sdk.createMcpHandler(shop);
const listener = getRequestListener((request) => handler.fetch(request));
require("node:http")
  .createServer((request, response) =>
    sdk.validateOriginHeader(request.headers.origin, sdk.localhostAllowedOrigins()).ok
      ? listener(request, response)
      : response.writeHead(403).end(),
  )
  .listen(Number(PORT), "127.0.0.1");
