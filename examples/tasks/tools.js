// The tools of a small task server on the official TypeScript SDK. docs/workflows.md takes it through a release.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { z } = require("zod");
const { name, version } = require("./package.json");

const annotations = { readOnlyHint: true, openWorldHint: false };
const answer = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });

exports.createServer = (tasks) => {
  const server = new McpServer({ name, version });
  const tool = (name, description, inputSchema, run) =>
    server.registerTool(name, { description, inputSchema, annotations }, (args) => answer(run(args)));

  tool("dump_tasks", "Return every task.", {}, () => tasks);

  tool("get_task", "Return one task by its id.", { id: z.number() }, ({ id }) => tasks[id - 1] ?? null);

  const limit = z.number().min(1).max(500).default(20).describe("How many to return.");
  tool("list_tasks", "List the tasks, oldest first.", { limit }, ({ limit }) => tasks.slice(0, limit));

  return server;
};
