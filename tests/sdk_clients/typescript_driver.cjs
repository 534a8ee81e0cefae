// Reads visits as JSON on stdin, makes them with one of the two TypeScript clients, and writes the outcomes.
const { createRequire } = require("node:module");
const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");

const AT_ONCE = 8;
const [, , which, modules] = process.argv;
const load = createRequire(join(modules, "driver.cjs"));
const packages =
  which === "typescript-1"
    ? ["index", "stdio", "sse", "streamableHttp"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`)
    : ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"];
const sdk = Object.assign({}, ...packages.map((name) => load(name)));

const STEPS = {
  "tools/list": (client, params, options) => client.listTools(params, options),
  "prompts/list": (client, params, options) => client.listPrompts(params, options),
  "resources/list": (client, params, options) => client.listResources(params, options),
  "resources/templates/list": (client, params, options) => client.listResourceTemplates(params, options),
  "tools/call": (client, params, options) =>
    which === "typescript-1" ? client.callTool(params, undefined, options) : client.callTool(params, options),
  "prompts/get": (client, params, options) => client.getPrompt(params, options),
  "resources/read": (client, params, options) => client.readResource(params, options),
  "completion/complete": (client, params, options) => client.complete(params, options),
  "logging/setLevel": (client, params, options) => client.setLoggingLevel(params.level, options),
  ping: (client, params, options) => client.ping(options),
  wait: (client, params) => sleep(params.seconds * 1000, {}),
};

function transportFor({ server, sse, env, cwd }) {
  if (typeof server === "string") {
    return new (sse ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport)(new URL(server));
  }
  const [command, ...args] = server;
  return new sdk.StdioClientTransport({ command, args, env: env ?? undefined, cwd: cwd ?? undefined, stderr: "ignore" });
}

async function make(visit) {
  const outcome = { steps: [], complaints: [] };
  const options = { timeout: visit.timeout * 1000 };
  const attempt = async (method, action) => {
    // Opening a transport has no timeout of its own.
    const stuck = sleep(2 * options.timeout + 5000).then(() => Promise.reject(new Error("timed out")));
    try {
      outcome.steps.push({ method, result: await Promise.race([action(), stuck]) });
      return true;
    } catch (error) {
      outcome.steps.push({ method, error: String(error) });
      return false;
    }
  };
  const settings = visit.probe ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new sdk.Client({ name: which, version: "1" }, settings);
  client.onerror = (error) => outcome.complaints.push(String(error));
  if (await attempt("connect", () => client.connect(transportFor(visit), options))) {
    for (const [method, params] of visit.steps) await attempt(method, () => STEPS[method](client, params, options));
  }
  client.onerror = undefined;
  await client.close().catch(() => {});
  return outcome;
}

async function main() {
  console.debug = console.log = console.error; // stdout is for the outcomes
  const visits = JSON.parse(readFileSync(0, "utf8"));
  const waiting = visits.entries();
  const outcomes = [];
  const work = async () => {
    for (const [index, visit] of waiting) outcomes[index] = await make(visit);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  process.stdout.write(JSON.stringify(outcomes), () => process.exit(0));
}

main();
