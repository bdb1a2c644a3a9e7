// Drives a server with the official SDK. Usage: node mcp_client.mjs SDK_FOLDER CALLS_AS_JSON COMMAND...
// A call with `abortWhen` is cancelled once that file of the sandbox exists. Prints the tools and each result.
import { createRequire } from "node:module";

const [folder, calls, command, ...args] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const results = [];
for (const { abortWhen, ...call } of JSON.parse(calls)) {
  const control = new AbortController();
  const result = client.callTool(call, undefined, { signal: control.signal }).catch((error) => ({ thrown: String(error) }));
  if (abortWhen) {
    while ((await client.callTool({ name: "sandbox_read_file", arguments: { path: abortWhen } })).isError);
    control.abort();
  }
  results.push(await result);
}
console.log(JSON.stringify({ tools: (await client.listTools()).tools, results }));
await client.close();
