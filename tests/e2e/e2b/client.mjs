// Loads the makers' client, and gives the cases what they share. test_e2b.py sets the variables.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import http from "node:http";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

// Without these variables, the client would call a public service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) assert.match(process.env[name], /^http:\/\/127\.0\.0\.1:\d+$/);
assert.ok(process.env.E2B_API_KEY);

export const settings = JSON.parse(process.env.CASE_SETTINGS);
const require = createRequire(`${settings.packages}/`);
export const e2b = require("e2b");
export const loadOlderClient = () => require("e2b-before-v2");

// test_e2b.py finds the cases by these three names. Kubernetes runs only the main ones, and only the full size
// runs the long ones.
export const cases = new Map();
export function test(name, body) {
  assert.ok(!cases.has(name), `two cases are named "${name}"`);
  cases.set(name, body);
}
export const mainTest = test;
export const longTest = test;

export const ODD = "a b 'q' \"d\" [x]* $HOME %41+&=?#; é☃";
export const MINUTE = 60_000;

const cleanUps = [];
export const afterCase = (action) => cleanUps.push(action);
export const cleanUp = () => Promise.all(cleanUps.splice(0).map((action) => action()));

// Makes a sandbox that is killed when the case ends.
export async function create(options = {}) {
  const sandbox = await e2b.Sandbox.create(options);
  afterCase(() => e2b.Sandbox.kill(sandbox.sandboxId));
  return sandbox;
}

// A start is the slow part, so most cases use one sandbox. Each gets an empty folder of its own in it.
let sharedSandbox;
export async function shared() {
  sharedSandbox ??= await e2b.Sandbox.create({ timeoutMs: 30 * MINUTE });
  const folder = `/workspace/${randomUUID()}`;
  await sharedSandbox.files.makeDir(folder);
  const { commands, files, pty } = sharedSandbox;
  return { sandbox: sharedSandbox, commands, files, pty, folder };
}

export const output = async (sandbox, line, options) => (await sandbox.commands.run(line, options)).stdout;

export async function isAlive(sandbox, pid) {
  return (await output(sandbox, `grep -s '^State:.[^Z]' /proc/${pid}/status || true`)) !== "";
}

export async function until(condition, describe = () => String(condition)) {
  for (const end = Date.now() + MINUTE / 2; !(await condition()); await sleep(50))
    assert.ok(Date.now() < end, `it never happened: ${describe()}`);
}

// Collects what a callback of the client is given, as text or as bytes.
export function collector() {
  const decoder = new TextDecoder();
  const collected = {
    text: "",
    add: (data) => void (collected.text += typeof data === "string" ? data : decoder.decode(data, { stream: true })),
    shows: (words) => until(() => collected.text.includes(words), () => `${words} in ${JSON.stringify(collected.text)}`),
  };
  return collected;
}

// Returns the error, which must be of this class and must match each pattern.
export async function rejection(promise, kind, ...patterns) {
  const error = await promise.then(
    () => assert.fail(`it succeeded, and should have thrown ${kind.name}`),
    (thrown) => thrown,
  );
  assert.ok(error instanceof kind, `${kind.name} was expected, and not ${error.stack}`);
  for (const pattern of patterns) assert.match(error.message, pattern);
  return error;
}

export async function listed(options) {
  const found = [];
  for (const pages = e2b.Sandbox.list(options); pages.hasNext; ) found.push(...(await pages.nextItems()));
  return found;
}

// Runs `hive-launch sandbox`, and returns what it printed.
export async function commandLine(...words) {
  const running = promisify(execFile)(settings.launcher, ["sandbox", ...words]);
  running.child.stdin.end();
  return (await running).stdout;
}

export async function statusOnCommandLine(name) {
  return JSON.parse(await commandLine("ls", "--json")).find((one) => one.name === name);
}

// Sends a request to the server's own address, whatever its Host header says.
export function request(path, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const sent = http.request(process.env.E2B_API_URL, { path, agent: false, ...options }, (response) => {
      response.toArray().then((parts) => resolve({ status: response.statusCode, text: Buffer.concat(parts).toString() }), reject);
    });
    sent.on("error", reject).end(body);
  });
}
