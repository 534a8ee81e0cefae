// A sound server on the TypeScript SDK 2 with an app, a form, a mirrored header and a log.
// Usage: node typescript_features.cjs [PORT]. NODE_PATH names the folder of the packages.
const sdk = require("@modelcontextprotocol/server");
const { z } = require("zod");

const APP = "ui://weather/map.html";
const mimeType = "text/html;profile=mcp-app";
const annotations = { readOnlyHint: true };
const text = (text) => ({ content: [{ type: "text", text }] });

function weather() {
  const server = new sdk.McpServer({ name: "weather", version: "1.0.0" }, { capabilities: { logging: {} } });
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  const _meta = { ui: { resourceUri: APP } };
  const about = { description: "Tell the weather in a region.", inputSchema, annotations, _meta };
  server.registerTool("forecast", about, async ({ region }, context) => {
    await context.mcpReq.log("info", "looking it up");
    return text(`Rain in ${region}.`);
  });
  server.registerTool("greet", { description: "Ask for a name, and greet it.", annotations }, (context) => {
    if (context.mcpReq.inputResponses?.person) return text("Hello.");
    const requestedSchema = { type: "object", properties: { username: { type: "string" } } };
    const person = sdk.inputRequired.elicit({ message: "Who are you?", requestedSchema });
    return sdk.inputRequired({ inputRequests: { person } });
  });
  const ui = { csp: { resourceDomains: ["https://cdn.weather.invalid"] }, permissions: { geolocation: {} } };
  server.registerResource("map", APP, { mimeType }, () => ({
    contents: [{ uri: APP, mimeType, text: "<!doctype html><title>Map</title>", _meta: { ui } }],
  }));
  return server;
}

if (process.argv[2]) {
  const handler = sdk.createMcpHandler(weather);
  const listener = require("@hono/node-server").getRequestListener((request) => handler.fetch(request));
  const isLocal = (request) => sdk.validateOriginHeader(request.headers.origin, sdk.localhostAllowedOrigins()).ok;
  require("node:http")
    .createServer((request, response) => (isLocal(request) ? listener(request, response) : response.writeHead(403).end()))
    .listen(Number(process.argv[2]), "127.0.0.1");
} else {
  require("@modelcontextprotocol/server/stdio").serveStdio(weather);
}
