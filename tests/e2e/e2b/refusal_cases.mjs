import assert from "node:assert/strict";
import { create, e2b, listed, mainTest, output, rejection, request, settings, shared, test } from "./client.mjs";

const { AuthenticationError, BuildError, InvalidArgumentError, Sandbox, SandboxError, Secret, SecretError, Template, Volume, VolumeError } = e2b;
const UNSUPPORTED = /not support/;

mainTest("a wrong key opens nothing", async () => {
  const { sandbox } = await shared();
  const wrong = { apiKey: `e2b_${"0".repeat(40)}` };
  await rejection(create(wrong), AuthenticationError);
  await rejection(listed(wrong), AuthenticationError);
  for (const call of ["connect", "getInfo", "pause", "kill"]) await rejection(Sandbox[call](sandbox.sandboxId, wrong), AuthenticationError);
  assert.equal(await sandbox.isRunning(), true);
});

test("a sandbox's token opens only that sandbox", async () => {
  const { sandbox, folder } = await shared();
  const other = await create({ network: { allowPublicTraffic: false } });
  const opened = ({ sandboxId }, envdAccessToken) => new Sandbox({ sandboxId, envdAccessToken, envdVersion: sandbox.envdApi.version });
  assert.equal(await output(opened(other, other.envdAccessToken), "echo served"), "served\n");

  for (const mismatched of [opened(sandbox, other.envdAccessToken), opened(sandbox, undefined), opened(other, other.trafficAccessToken)]) {
    await rejection(mismatched.commands.run(`touch ${folder}/made`), AuthenticationError);
    await rejection(mismatched.commands.list(), AuthenticationError);
    await rejection(mismatched.files.write(`${folder}/made`, ""), AuthenticationError);
    await rejection(mismatched.files.read("/proc/version"), AuthenticationError);
    await rejection(mismatched.files.list(folder), AuthenticationError);
  }
  assert.deepEqual(await sandbox.files.list(folder), []);

  await rejection(Sandbox.getInfo(other.sandboxId, { apiKey: other.envdAccessToken }), AuthenticationError);
  const headers = { "X-Access-Token": other.envdAccessToken, "E2b-Sandbox-Id": other.sandboxId };
  for (const path of ["/v2/sandboxes", `/sandboxes/${other.sandboxId}`]) assert.equal((await request(path, { headers })).status, 401);
});

test("another user is refused, and nothing is done in its name", async () => {
  const { commands, files, pty, folder } = await shared();
  const user = "root";
  await rejection(commands.run(`touch ${folder}/made`, { user }), InvalidArgumentError, /root/, /one user/);
  await rejection(pty.create({ cols: 80, rows: 24, onData: () => {}, user }), InvalidArgumentError, /root/, /one user/);
  await rejection(files.write(`${folder}/made`, "", { user }), InvalidArgumentError, /root/, /one user/);
  await rejection(files.read("/proc/version", { user }), InvalidArgumentError, /root/, /one user/);
  await rejection(files.makeDir(`${folder}/made`, { user }), InvalidArgumentError, /root/, /one user/);
  assert.deepEqual(await files.list(folder), []);
  assert.equal((await commands.run("echo served", { user: "user" })).stdout, "served\n"); // That is E2B's default user.
});

test("an option of create that we lack is refused by name", async () => {
  const before = (await listed()).length;
  const refused = [
    [/mcp/i, { mcp: { duckduckgo: {} } }],
    [/volume/i, { volumeMounts: { "/data": "data" } }],
    [/iam/i, { iam: { tokens: { cloud: { audience: "one.test", tokenType: "JWT-SVID" } } } }],
    [/rules/, { network: { rules: { "one.test": [{ transform: { headers: { "X-Added": "1" } } }] } } }],
    [/egressProxy/, { network: { egressProxy: { address: "one.test:1080" } } }],
    [/maskRequestHost/, { network: { maskRequestHost: "one.test" } }],
    [/httpsPorts/, { network: { httpsPorts: [8443] } }],
    [/dnsServers/, { network: { dnsServers: [settings.range.split("/")[0]] } }],
  ];
  for (const [name, options] of refused) await rejection(create(options), SandboxError, name, UNSUPPORTED);
  assert.equal((await listed()).length, before);
});

test("a call that we lack is refused by name", async () => {
  const { sandbox, files, folder } = await shared();
  await rejection(Template.build(Template().fromTemplate("base"), "built"), BuildError, /template/i, UNSUPPORTED);
  await rejection(Volume.create("data"), VolumeError, /volume/i, UNSUPPORTED);
  await rejection(Secret.create("name", "dummy-value"), SecretError, /secret/i, UNSUPPORTED);
  await rejection(sandbox.getMetrics(), SandboxError, /metrics/i, UNSUPPORTED);
  await rejection(sandbox.fork(), SandboxError, /fork/i, UNSUPPORTED);
  await rejection(sandbox.createSnapshot(), SandboxError, /snapshot/i, UNSUPPORTED);
  await rejection(sandbox.listSnapshots().nextItems(), SandboxError, /snapshot/i, UNSUPPORTED);
  await rejection(sandbox.updateNetwork({ allowOut: ["gitea.test"] }), SandboxError, /network/i, UNSUPPORTED);
  await rejection(files.write(`${folder}/file`, "", { metadata: { colour: "red" } }), SandboxError, /metadata/i, UNSUPPORTED);
  assert.equal(await sandbox.isRunning(), true);
});
