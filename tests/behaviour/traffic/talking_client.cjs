// Talks to talking_server.py with the TypeScript SDK: 1 in the legacy era, and 2 in the modern one.
// Usage: talking_client.cjs ERA SERVERS_AS_JSON NODE_MODULES
const { createRequire } = require("node:module");
const { randomUUID } = require("node:crypto");

const [, , era, servers, modules] = process.argv;
const isModern = era === "modern";
const packages = isModern
  ? ["client", "client/stdio"]
  : ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js", "sdk/types.js"];
const load = createRequire(`${modules}/client.cjs`);
const sdk = Object.assign({}, ...packages.map((name) => load(`@modelcontextprotocol/${name}`)));

async function talk(server) {
  const settings = { capabilities: { elicitation: { form: {} } } };
  if (isModern) settings.versionNegotiation = { mode: { pin: "2026-07-28" } };
  const client = new sdk.Client({ name: "talker", version: "1" }, settings);
  client.setRequestHandler(isModern ? "elicitation/create" : sdk.ElicitRequestSchema, () => ({
    action: "accept",
    content: { name: "Ada" },
  }));
  await client.connect(
    typeof server === "string"
      ? new sdk.StreamableHTTPClientTransport(new URL(server))
      : new sdk.StdioClientTransport({ command: server[0], args: server.slice(1) }),
  );
  const [seen, key, abort] = [[], randomUUID(), new AbortController()];
  const call = async (name, args, options) => {
    const result = await client.callTool({ name, arguments: args }, ...(isModern ? [] : [undefined]), options);
    seen.push(result.content[0].text);
  };
  await call("count", { to: 3 }, { onprogress: ({ progress }) => seen.push(progress) });
  await call("greet", {});
  await call("hang", { key }, { signal: abort.signal, onprogress: () => abort.abort() }).catch(() => {});
  await call("await_cancellation", { key });
  await client.close();
  return seen;
}

Promise.all(JSON.parse(servers).map(talk)).then((seen) => console.log(JSON.stringify(seen)));
