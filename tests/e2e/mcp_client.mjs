// Drives a server with the official SDK. Usage: node mcp_client.mjs SDK_FOLDER CALLS_AS_JSON COMMAND...
// A call with `abortWhen` is cancelled once that file of the sandbox exists. Prints the tools and each result.
// With ONLY_VERSION set, the SDK's second generation speaks that protocol version and no other.
import { createRequire } from "node:module";

const [folder, calls, command, ...args] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const pin = process.env.ONLY_VERSION;
const { Client } = require(pin ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require(pin ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" }, pin ? { versionNegotiation: { mode: { pin } } } : {});
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const results = [];
for (const { abortWhen, ...call } of JSON.parse(calls)) {
  const control = new AbortController();
  const result = client.callTool(call, ...(pin ? [] : [undefined]), { signal: control.signal }).catch((error) => ({ thrown: String(error) }));
  if (abortWhen) {
    while ((await client.callTool({ name: "sandbox_read_file", arguments: { path: abortWhen } })).isError);
    control.abort();
  }
  results.push(await result);
}
console.log(JSON.stringify({ tools: (await client.listTools()).tools, results }));
await client.close();
