// A sound server on the TypeScript SDK 2, which serves both eras. NODE_PATH names the folder of the packages.
const { McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

serveStdio(() => {
  const server = new McpServer({ name: "adder", version: "1.0.0" });
  const inputSchema = z.object({ left: z.number(), right: z.number() });
  const about = { description: "Add two numbers.", inputSchema, annotations: { readOnlyHint: true } };
  server.registerTool("add", about, ({ left, right }) => ({ content: [{ type: "text", text: `${left + right}` }] }));
  return server;
});
