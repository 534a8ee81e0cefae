// Sound servers on the official TypeScript SDKs, one at each path. Usage: node typescript_server.cjs PORT
// NODE_PATH names the folder of the packages.
const { randomUUID } = require("node:crypto");
const { getRequestListener } = require("@hono/node-server");
const { z } = require("zod");
const one = {
  ...require("@modelcontextprotocol/sdk/server/mcp.js"),
  ...require("@modelcontextprotocol/sdk/server/sse.js"),
  ...require("@modelcontextprotocol/sdk/server/streamableHttp.js"),
};
const two = require("@modelcontextprotocol/server");

function adder(sdk) {
  const server = new sdk.McpServer({ name: "adder", version: "1.0.0" });
  const inputSchema = z.object({ left: z.number(), right: z.number() });
  const about = { description: "Add two numbers.", inputSchema, annotations: { readOnlyHint: true } };
  server.registerTool("add", about, ({ left, right }) => ({ content: [{ type: "text", text: `${left + right}` }] }));
  return server;
}

async function connected(transport) {
  await adder(one).connect(transport);
  return transport;
}

const sessions = new Map();
const handler = two.createMcpHandler(() => adder(two));
const sharedSession = connected(new one.StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID }));
const sharedStateless = connected(new one.StreamableHTTPServerTransport({}));

const routes = {
  "/2": getRequestListener((request) => handler.fetch(request)),
  "/1/sessions": async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new one.StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    return (await connected(transport)).handleRequest(request, response);
  },
  "/1/stateless": async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const transport = await connected(new one.StreamableHTTPServerTransport({ enableJsonResponse: true }));
    return transport.handleRequest(request, response);
  },
  "/1/sse": async (request, response) => {
    if (request.method !== "GET") return response.writeHead(404).end();
    const transport = new one.SSEServerTransport("/1/messages", response);
    sessions.set(transport.sessionId, transport);
    return connected(transport);
  },
  "/1/messages": (request, response, url) =>
    sessions.get(url.searchParams.get("sessionId"))?.handlePostMessage(request, response) ??
    response.writeHead(404).end(),
  // The two mistakes that people make with this SDK.
  "/1/shared-session": async (request, response) => (await sharedSession).handleRequest(request, response),
  "/1/shared-stateless": async (request, response) => (await sharedStateless).handleRequest(request, response),
};

require("node:http")
  .createServer(async (request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    if (!two.validateOriginHeader(request.headers.origin, two.localhostAllowedOrigins()).ok) {
      return response.writeHead(403).end();
    }
    try {
      await (routes[url.pathname]?.(request, response, url) ?? response.writeHead(404).end());
    } catch {
      if (!response.headersSent) response.writeHead(500).end();
    }
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
