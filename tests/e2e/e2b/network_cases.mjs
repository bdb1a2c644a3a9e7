import assert from "node:assert/strict";
import { afterCase, create, e2b, longTest, mainTest, output, rejection, request, settings, shared, test, until } from "./client.mjs";

const { ALL_TRAFFIC, Sandbox, SandboxError } = e2b;
const visit = (sandbox, port, headers) => request("/", { headers: { Host: sandbox.getHost(port), ...headers } });

async function serve(sandbox, port, text, headers) {
  await sandbox.files.write(`site-${port}/index.html`, text);
  const server = await sandbox.commands.run(`busybox httpd -f -p 127.0.0.1:${port} -h site-${port}`, { background: true });
  afterCase(() => server.disconnect());
  await until(async () => (await visit(sandbox, port, headers)).status === 200);
}

mainTest("getHost names a port of one sandbox", async () => {
  const { sandbox } = await shared();
  await serve(sandbox, 8001, "first");
  await serve(sandbox, 8002, "second");
  assert.deepEqual([(await visit(sandbox, 8001)).text, (await visit(sandbox, 8002)).text], ["first", "second"]);
});

// The server waits half a minute for the port to open.
longTest("a port that stays closed is a bad gateway", async () => {
  assert.equal((await visit((await shared()).sandbox, 8003)).status, 502);
});

test("without public traffic, a port needs its own sandbox's traffic token", async () => {
  const closed = () => create({ network: { allowPublicTraffic: false } });
  const [sandbox, other] = await Promise.all([closed(), closed()]);
  const token = (value) => ({ "e2b-traffic-access-token": value });
  await serve(sandbox, 8001, "private", token(sandbox.trafficAccessToken));
  assert.equal((await visit(sandbox, 8001, token(sandbox.trafficAccessToken))).text, "private");
  for (const headers of [{}, token("wrong"), token(other.trafficAccessToken)]) assert.equal((await visit(sandbox, 8001, headers)).status, 403);
  await serve(other, 8001, "the other's", token(other.trafficAccessToken));
  assert.equal((await visit(other, 8001, token(other.trafficAccessToken))).text, "the other's");
  assert.equal((await Sandbox.connect(sandbox.sandboxId)).trafficAccessToken, sandbox.trafficAccessToken);
  assert.equal((await sandbox.getInfo()).network.allowPublicTraffic, false);

  await sandbox.pause();
  assert.equal((await visit(sandbox, 8001, token(sandbox.trafficAccessToken))).status, 502);
  assert.equal((await sandbox.getInfo()).state, "paused");
});

// The operator allows one.test, two.test and a port on loopback, and not gitea.test. All four are the tests' mocks.
const EVERYTHING_ALLOWED = ["one.test", "two.test", "127.0.0.1"];

async function reached(sandbox) {
  const lines = Object.entries(settings.sites).map(([host, url]) => {
    const proxy = host === "127.0.0.1" ? "off" : "on"; // Programs use no proxy for loopback, but busybox must be told.
    return `[ "$(busybox wget -Y ${proxy} -q -O - ${url})" != served ] || echo ${host}`;
  });
  return (await output(sandbox, lines.join("\n"))).split("\n").filter(Boolean);
}

test("a sandbox reaches what the operator allows", async () => {
  assert.deepEqual(await reached((await shared()).sandbox), EVERYTHING_ALLOWED);
});

test("without internet access it reaches nothing, also after a pause", async () => {
  const sandbox = await create({ allowInternetAccess: false });
  assert.equal((await sandbox.getInfo()).allowInternetAccess, false);
  assert.deepEqual(await reached(sandbox), []);
  await sandbox.pause();
  assert.deepEqual(await reached(await sandbox.connect()), []);
  assert.deepEqual(await reached(await create({ network: { denyOut: [ALL_TRAFFIC] } })), []);
});

test("allowOut leaves only what it lists, also after a pause", async () => {
  const network = { allowOut: ["one.test"], denyOut: [ALL_TRAFFIC] };
  const sandbox = await create({ network });
  assert.deepEqual(await reached(sandbox), ["one.test"]);
  const { allowOut, denyOut } = (await sandbox.getInfo()).network;
  assert.deepEqual({ allowOut, denyOut }, network);
  await sandbox.pause();
  assert.deepEqual(await reached(await sandbox.connect()), ["one.test"]);
  assert.deepEqual(await reached(await create({ network: { allowOut: ["127.0.0.1"] } })), ["127.0.0.1"]);
});

test("denyOut takes away a name or a range", async () => {
  const denying = async (rule) => reached(await create({ network: { denyOut: [rule] } }));
  assert.deepEqual(await Promise.all(["two.test", settings.range].map(denying)), [["one.test", "127.0.0.1"], ["127.0.0.1"]]);
});

test("a client cannot widen what the operator allows", async () => {
  const allowing = (host) => create({ network: { allowOut: [host], denyOut: [ALL_TRAFFIC] } });
  await rejection(allowing("gitea.test"), SandboxError, /^403/, /gitea\.test/);
  await rejection(allowing("not a host"), SandboxError, /^400/, /not a host/);
  assert.deepEqual(await reached(await create({ allowInternetAccess: true })), EVERYTHING_ALLOWED);
});
