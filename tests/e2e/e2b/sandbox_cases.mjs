import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { afterCase, collector, commandLine, create, e2b, listed, loadOlderClient, mainTest, MINUTE, ODD, output,
  rejection, settings, shared, statusOnCommandLine, test, until } from "./client.mjs";

const { Sandbox, SandboxError, SandboxNotFoundError, SandboxNotRunningError } = e2b;
const ids = (sandboxes) => sandboxes.map((one) => one.sandboxId);
const listedIds = async (options) => ids(await listed(options));

// The action must set the sandbox's end to this long after some moment at which the action was under way.
async function setsEnd(milliseconds, action) {
  const before = Date.now();
  const sandbox = await action();
  const { endAt } = await sandbox.getInfo();
  const [start, rounding] = [endAt - milliseconds, 2000];
  assert.ok(before - rounding <= start && start <= Date.now() + rounding, `it ends ${endAt - before} ms after the call`);
  return sandbox;
}

mainTest("create, describe and kill", async () => {
  const metadata = { purpose: ODD };
  const sandbox = await setsEnd(7 * MINUTE, () => create({ metadata, envs: { GIVEN: ODD }, timeoutMs: 7 * MINUTE }));
  const { sandboxId } = sandbox;
  assert.equal(await sandbox.isRunning(), true);
  assert.equal(await output(sandbox, 'echo "$PWD $HOME $GIVEN"'), `/workspace /home/dev ${ODD}\n`);
  assert.equal(await output(sandbox, "echo $GIVEN", { envs: { GIVEN: "overridden" } }), "overridden\n");

  const info = await Sandbox.getInfo(sandboxId);
  assert.deepEqual([info.sandboxId, info.templateId, info.state, info.metadata], [sandboxId, "base", "running", metadata]);
  assert.ok(info.startedAt <= Date.now() && info.cpuCount >= 1 && info.memoryMB >= 1, JSON.stringify(info));
  assert.deepEqual(info.lifecycle, { onTimeout: "kill", autoResume: false });
  const status = await statusOnCommandLine(sandboxId);
  assert.deepEqual([status.state, status.provider], ["running", settings.provider]);

  const waiting = await sandbox.commands.run("sleep 600", { background: true });
  assert.equal(await sandbox.kill(), true);
  await rejection(waiting.wait(), SandboxError);
  assert.equal(await sandbox.isRunning(), false);
  assert.equal(await sandbox.kill(), false);
  assert.equal(await statusOnCommandLine(sandboxId), undefined);
  assert.ok(!(await listedIds()).includes(sandboxId));
  await rejection(sandbox.commands.run("true"), SandboxNotRunningError);
  await rejection(sandbox.files.read("file"), SandboxNotRunningError);
  await rejection(sandbox.files.list("."), SandboxNotRunningError);
});

test("an unknown sandbox is not found", async () => {
  for (const name of ["no-such-sandbox", "not a name"]) {
    await rejection(Sandbox.connect(name), SandboxNotFoundError);
    await rejection(Sandbox.getInfo(name), SandboxNotFoundError);
    await rejection(Sandbox.pause(name), SandboxNotFoundError);
    await rejection(Sandbox.setTimeout(name, MINUTE), SandboxNotFoundError);
    assert.equal(await Sandbox.kill(name), false);
  }
});

test("a template is an environment, and metadata names a tenant", async () => {
  const first = await create({ template: "shop", metadata: { tenant: "acme" } });
  assert.equal((await first.getInfo()).templateId, "shop");
  assert.equal(await first.files.read("from-init"), "made\n");
  const status = await statusOnCommandLine(first.sandboxId);
  assert.deepEqual([status.environment, status.tenant], ["shop", "acme"]);
  await shared();
  assert.deepEqual(await listedIds({ query: { template: "shop" } }), [first.sandboxId]);

  await first.files.write("of-acme", "");
  await first.pause();
  const [same, other] = await Promise.all(["acme", "other"].map((tenant) => create({ template: "shop", metadata: { tenant } })));
  assert.equal(await output(same, "ls"), "from-init\nof-acme\n");
  assert.equal(await output(other, "ls"), "from-init\n");
});

test("a create that is refused says why, and leaves nothing", async () => {
  const before = await commandLine("ls", "--json");
  await rejection(create({ template: "no-such-template" }), SandboxError, /^40[04]/, /no-such-template/);
  await rejection(create({ template: "shop", metadata: { tenant: "../acme" } }), SandboxError, /^400/, /tenant/);
  await rejection(create({ metadata: { count: 1 } }), SandboxError, /^400/, /metadata/);
  await rejection(create({ envs: { "A=B": "c" } }), SandboxError, /^400/, /A=B/);
  await rejection(create({ timeoutMs: -5000 }), SandboxError, /^400/, /timeout/);
  const names = (text) => JSON.parse(text).map((one) => one.name);
  assert.deepEqual(names(await commandLine("ls", "--json")), names(before));
});

test("a repeated create with one idempotency key makes one sandbox", async () => {
  const options = { idempotencyKey: randomUUID(), metadata: { batch: randomUUID() } };
  const [first, second] = [await create(options), await create(options)];
  assert.equal(second.sandboxId, first.sandboxId);
  assert.equal(await output(second, "echo served"), "served\n");
  assert.deepEqual(await listedIds({ query: { metadata: options.metadata } }), [first.sandboxId]);
});

test("list filters, orders and pages", async () => {
  const batch = randomUUID();
  const made = [];
  for (const colour of ["red", ODD, "red"]) made.push(await create({ metadata: { batch, colour, [ODD]: "key" } }));
  const [first, second, third] = ids(made);
  await made[0].pause();
  const matching = (metadata, more) => listedIds({ query: { metadata: { batch, ...metadata }, ...more } });

  assert.deepEqual(await matching({}), [third, second, first]);
  assert.deepEqual(await matching({ colour: "red" }), [third, first]);
  assert.deepEqual(await matching({ colour: ODD, [ODD]: "key" }), [second]);
  assert.deepEqual(await matching({ colour: "blue" }), []);
  assert.deepEqual(await matching({}, { state: ["running"] }), [third, second]);
  assert.deepEqual(await matching({}, { state: ["paused"] }), [first]);
  assert.deepEqual(await matching({}, { state: ["running", "paused"] }), [third, second, first]);
  assert.deepEqual(await matching({}, { startedAfter: (await made[1].getInfo()).startedAt }), [third, second]);

  const query = { metadata: { batch } };
  assert.deepEqual(await listedIds({ query, order: "asc", limit: 1 }), [first, second, third]);
  const pages = Sandbox.list({ query, limit: 2 });
  const page = await pages.nextItems();
  assert.deepEqual([ids(page), pages.hasNext], [[third, second], true]);
  assert.deepEqual([page[0].state, page[0].templateId, page[0].metadata.colour], ["running", "base", "red"]);
  await made[2].kill(); // What goes away between two pages must not make the next one skip a sandbox.
  assert.deepEqual([ids(await pages.nextItems()), pages.hasNext], [[first], false]);
});

mainTest("connect reaches the same files and commands", async () => {
  const { sandbox, folder } = await shared();
  await sandbox.files.write(`${folder}/note`, "shared");
  const started = await sandbox.commands.run("sleep 600", { background: true });
  const again = await Sandbox.connect(sandbox.sandboxId);
  assert.equal(await again.files.read(`${folder}/note`), "shared");
  assert.equal(await again.commands.kill(started.pid), true);
});

test("setTimeout moves the end both ways, and connect only puts it off", async () => {
  const sandbox = await setsEnd(5 * MINUTE, create);
  for (const minutes of [20, 10]) await setsEnd(minutes * MINUTE, () => sandbox.setTimeout(minutes * MINUTE).then(() => sandbox));
  const { endAt } = await sandbox.getInfo();
  await sandbox.connect({ timeoutMs: MINUTE });
  assert.ok(Math.abs((await sandbox.getInfo()).endAt - endAt) <= 2000);
  await setsEnd(40 * MINUTE, () => sandbox.connect({ timeoutMs: 40 * MINUTE }));
  const { time_left_s } = await statusOnCommandLine(sandbox.sandboxId);
  assert.ok(30 * 60 < time_left_s && time_left_s <= 40 * 60, `${time_left_s} s are left`);
});

mainTest("at its time-out a sandbox is killed, even if it is busy", async () => {
  const sandbox = await create();
  const busy = await sandbox.commands.run("sleep 600", { background: true, timeoutMs: 0 });
  await sandbox.setTimeout(1000);
  await rejection(busy.wait(), SandboxError);
  await until(async () => !(await statusOnCommandLine(sandbox.sandboxId)));
  assert.equal(await sandbox.isRunning(), false);
  await rejection(Sandbox.connect(sandbox.sandboxId), SandboxNotFoundError);
});

test("at its time-out a sandbox is paused, if its lifecycle says so", async () => {
  const sandbox = await create({ lifecycle: { onTimeout: "pause" } });
  assert.equal((await sandbox.getInfo()).lifecycle.onTimeout, "pause");
  await sandbox.files.write("note", "kept");
  await sandbox.setTimeout(1000);
  await until(async () => (await sandbox.getInfo()).state === "paused");
  await setsEnd(9 * MINUTE, () => sandbox.connect({ timeoutMs: 9 * MINUTE }));
  assert.equal(await sandbox.files.read("note"), "kept");
});

test("with autoResume, a command or a file wakes a paused sandbox", async () => {
  const sandbox = await create({ lifecycle: { onTimeout: "pause", autoResume: true } });
  await sandbox.files.write("note", "kept");
  for (const read of [() => output(sandbox, "cat note"), () => sandbox.files.read("note")]) {
    await sandbox.pause();
    assert.equal((await sandbox.getInfo()).state, "paused");
    assert.equal(await read(), "kept");
  }
  const { state, lifecycle } = await sandbox.getInfo();
  assert.deepEqual([state, lifecycle], ["running", { onTimeout: "pause", autoResume: true }]);
});

mainTest("a pause keeps files and variables, and not processes", async () => {
  const sandbox = await create({ envs: { GIVEN: "still" }, metadata: { kept: "too" } });
  await sandbox.commands.run("echo one > note; echo two > ~/note");
  await (await sandbox.commands.run("sleep 7601", { background: true })).disconnect();
  const sleepers = "cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -c 'sleep 760[1]' || true";
  assert.equal(await output(sandbox, sleepers), "1\n");

  // Older clients ask for memory in every pause, so the server cannot refuse that.
  assert.deepEqual([await sandbox.pause({ mode: "full" }), await sandbox.pause()], [true, false]);
  assert.equal(await sandbox.isRunning(), false);
  await rejection(sandbox.commands.run("true"), SandboxNotRunningError);
  const { state, metadata } = await sandbox.getInfo();
  assert.deepEqual([state, metadata], ["paused", { kept: "too" }]);
  assert.equal((await statusOnCommandLine(sandbox.sandboxId)).state, "stopped");

  await sandbox.connect();
  assert.equal((await sandbox.getInfo()).state, "running");
  assert.deepEqual(await sandbox.commands.list(), []);
  assert.equal(await output(sandbox, `cat note ~/note; echo $GIVEN; ${sleepers}`), "one\ntwo\nstill\n0\n");

  assert.equal(await sandbox.pause({ mode: "filesystem" }), true);
  assert.equal(await sandbox.kill(), true);
  assert.equal(await statusOnCommandLine(sandbox.sandboxId), undefined);
});

mainTest("the command line and the client share their sandboxes", async () => {
  const { sandbox, folder } = await shared();
  await sandbox.files.write(`${folder}/note`, "from the client");
  assert.equal(await commandLine("exec", sandbox.sandboxId, "--", "cat", `${folder}/note`), "from the client");

  const name = "By_hand.1";
  afterCase(() => Sandbox.kill(name));
  await commandLine("exec", name, "--provider", settings.provider, "--", "sh", "-c", "echo by hand > note");
  const state = async () => (await listed()).find((one) => one.sandboxId === name)?.state;
  assert.equal(await state(), "running");
  const connected = await Sandbox.connect(name);
  assert.equal(await output(connected, "cat note"), "by hand\n");
  await commandLine("release", name);
  assert.equal(await state(), "paused");
  await commandLine("destroy", name);
  assert.equal(await state(), undefined);
});

test("a time-out never removes a sandbox that the command line made", async () => {
  afterCase(() => Sandbox.kill("mine"));
  await commandLine("exec", "mine", "--provider", settings.provider, "--", "sh", "-c", "echo my work > note");
  await (await Sandbox.connect("mine")).setTimeout(1000);
  await until(async () => (await Sandbox.getInfo("mine")).state === "paused");
  assert.equal(await commandLine("exec", "mine", "--", "cat", "note"), "my work\n");
});

mainTest("sandboxes, tokens and background commands survive a restart of the server", async ({ restartServer }) => {
  const { sandbox, commands, folder } = await shared();
  const { pid } = await commands.run("read word; echo got $word; exit 0", { background: true, stdin: true, timeoutMs: 0 });
  await sandbox.files.write(`${folder}/note`, "kept");
  const before = await sandbox.getInfo();

  await restartServer();
  await until(() => sandbox.isRunning().catch(() => false)); // The client may first try a connection that has closed.
  const after = await sandbox.getInfo();
  assert.deepEqual([after.state, after.startedAt], ["running", before.startedAt]);
  assert.ok(Math.abs(after.endAt - before.endAt) <= 2000);
  assert.equal(await sandbox.files.read(`${folder}/note`), "kept");
  const again = await commands.connect(pid);
  await commands.sendStdin(pid, "through\n");
  assert.equal((await again.wait()).stdout, "got through\n");
});

test("a client from before the /v2 routes works too", async () => {
  const older = loadOlderClient();
  const sandbox = await older.Sandbox.create({ envs: { GIVEN: "old" }, metadata: { client: "older" } });
  afterCase(() => sandbox.kill());
  await sandbox.files.write("note", "kept");
  assert.equal(await sandbox.pause(), true);
  const again = await older.Sandbox.connect(sandbox.sandboxId);
  const seen = collector();
  await again.commands.run("cat note; echo $GIVEN", { onStdout: seen.add });
  assert.equal(seen.text, "keptold\n");
  assert.deepEqual(ids(await older.Sandbox.list({ query: { metadata: { client: "older" } } }).nextItems()), [sandbox.sandboxId]);
  assert.equal(await again.kill(), true);
  await rejection(again.commands.run("true"), older.SandboxNotFoundError);
});
