// Takes one measurement through E2B's own client, and prints it as JSON. serve.py starts it.
// Usage: node serve_client.mjs PACKAGES_FOLDER MEASUREMENT ARGUMENTS_AS_JSON
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

// Without these variables, the client would call a public service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL", "E2B_API_KEY"]) assert.ok(process.env[name]);
const [packages, measurement, given] = process.argv.slice(2);
const { Sandbox } = createRequire(`${packages}/`)("e2b");

const WARM_UP_ROUNDS = 3;
const PATIENT = { timeoutMs: 3_600_000, requestTimeoutMs: 600_000, retries: 0 };

async function milliseconds(action) {
  // The kernel tears namespaces down after their last process has gone, which would slow the next action.
  await sleep(20);
  const start = performance.now();
  await action();
  return performance.now() - start;
}

// Returns our times and the peer's. The two take turns, and neither is always the first of its round.
async function beside([program, ...words], rounds, ours, afterRound = () => {}) {
  const actions = [ours, () => execFileSync(program, words)];
  const times = [[], []];
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) times[side].push(await milliseconds(actions[side]));
    await afterRound();
  }
  return times.map((taken) => taken.slice(WARM_UP_ROUNDS));
}

const measurements = {
  start(peer, rounds) {
    let sandbox;
    const createAndRun = async () => (sandbox = await Sandbox.create()).commands.run("true");
    return beside(peer, rounds, createAndRun, () => sandbox.kill());
  },

  async warm(peer, rounds) {
    const sandbox = await Sandbox.create(PATIENT);
    return beside(peer, rounds, () => sandbox.commands.run("true"));
  },

  // No command can end before all have started, since each waits for its input.
  async many(count) {
    const start = performance.now();
    const started = await Promise.allSettled(
      Array.from({ length: count }, async () => {
        const sandbox = await Sandbox.create(PATIENT);
        return sandbox.commands.run("read word; echo $word", { ...PATIENT, background: true, stdin: true });
      }),
    );
    const ended = await Promise.allSettled(
      started.map(async ({ value: command, reason }, number) => {
        if (!command) throw reason;
        await command.sendStdin(`${number}\n`);
        assert.equal((await command.wait()).stdout, `${number}\n`);
      }),
    );
    const errors = ended.filter((one) => one.status === "rejected").map((one) => String(one.reason));
    return { errors, seconds: (performance.now() - start) / 1000 };
  },

  async transfer(megabytes) {
    const sandbox = await Sandbox.create(PATIENT);
    const block = randomBytes(1 << 20);
    async function* blocks() {
      for (let count = 0; count < megabytes; count++) yield block;
    }
    const up = await milliseconds(() => sandbox.files.write("large", blocks()));
    let size = 0;
    const down = await milliseconds(async () => {
      for await (const part of await sandbox.files.read("large", { format: "stream" })) size += part.length;
    });
    assert.equal(size, megabytes * block.length);
    return [up / 1000, down / 1000];
  },
};

console.log(JSON.stringify(await measurements[measurement](...JSON.parse(given))));
process.exit();
