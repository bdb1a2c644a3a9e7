import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { collector, e2b, isAlive, mainTest, ODD, output, rejection, shared, test, until } from "./client.mjs";

const { CommandExitError, InvalidArgumentError, NotFoundError, SandboxError, TimeoutError } = e2b;
const NO_SUCH_PID = 999_999;
const isListed = async (commands, pid) => (await commands.list()).some((one) => one.pid === pid);
// A shell line that waits until the case has made this file.
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

mainTest("a command gives its output and its exit code", async () => {
  const { commands } = await shared();
  const [out, err] = [collector(), collector()];
  const result = await commands.run("echo out; echo err >&2", { onStdout: out.add, onStderr: err.add });
  assert.deepEqual([result.exitCode, result.stdout, result.stderr, result.error], [0, "out\n", "err\n", undefined]);
  assert.deepEqual([out.text, err.text], ["out\n", "err\n"]);

  const failed = await rejection(commands.run("echo so far; echo problem >&2; exit 7"), CommandExitError, /7/);
  assert.deepEqual([failed.exitCode, failed.stdout, failed.stderr], [7, "so far\n", "problem\n"]);
  const unknown = await rejection(commands.run("no-such-program"), CommandExitError);
  assert.deepEqual([unknown.exitCode, /not found/.test(unknown.stderr)], [127, true]);
  for (const code of [124, 125, 255]) assert.equal((await rejection(commands.run(`exit ${code}`), CommandExitError)).exitCode, code);
});

test("a command has bash, no input, and no terminal", async () => {
  const { sandbox } = await shared();
  assert.equal(await output(sandbox, "[[ -t 0 || -t 1 ]] || echo {a,b}; cat"), "a b\n");
});

mainTest("variables and the folder apply to one command", async () => {
  const { sandbox, files, folder } = await shared();
  const cwd = `${folder}/${ODD}`;
  await files.makeDir(cwd);
  const line = 'echo "$PWD|${ONE-unset}|${EMPTY-unset}"';
  assert.equal(await output(sandbox, line, { cwd, envs: { ONE: `${ODD}\n`, EMPTY: "" } }), `${cwd}|${ODD}\n|\n`);
  assert.equal(await output(sandbox, line), "/workspace|unset|unset\n");
  assert.equal(await output(sandbox, "pwd", { cwd: folder.replace("/workspace/", "") }), `${folder}\n`);
  assert.equal(await output(sandbox, "pwd", { cwd: "~" }), "/home/dev\n");
});

test("a folder that is missing, or is a file, is an invalid argument", async () => {
  const { commands, files, folder } = await shared();
  await files.write(`${folder}/file`, "");
  for (const name of ["missing", "file"])
    await rejection(commands.run(`touch ${folder}/ran`, { cwd: `${folder}/${name}` }), InvalidArgumentError, RegExp(name));
  assert.equal(await files.exists(`${folder}/ran`), false);
});

test("a command that times out is killed", async () => {
  const { sandbox, commands } = await shared();
  const command = await commands.run("sleep 600", { background: true, timeoutMs: 2000 });
  await rejection(command.wait(), TimeoutError);
  await until(async () => !(await isAlive(sandbox, command.pid)));
  assert.equal(await isListed(commands, command.pid), false);
});

mainTest("a background command streams, is listed, and can be waited for", async () => {
  const { commands, files, folder } = await shared();
  const [seen, line] = [collector(), `echo pid $$; ${waitFor("go")}; echo done`];
  const command = await commands.run(line, { background: true, cwd: folder, envs: { ONE: "1" }, onStdout: seen.add });
  await seen.shows(`pid ${command.pid}\n`);
  const expected = { pid: command.pid, cmd: "/bin/bash", args: ["-l", "-c", line], envs: { ONE: "1" }, cwd: folder };
  assert.deepEqual((await commands.list()).find((one) => one.pid === command.pid), expected);
  await files.write(`${folder}/go`, "");
  assert.equal((await command.wait()).stdout, `pid ${command.pid}\ndone\n`);
  await until(async () => !(await isListed(commands, command.pid)));
});

mainTest("a command outlives a disconnect, and several clients can reconnect", async () => {
  const { commands, files, folder } = await shared();
  const line = `${waitFor("flood")}; seq 300000; touch flooded; ${waitFor("go")}; echo later; exit 3`;
  const first = await commands.run(line, { background: true, cwd: folder });
  await first.disconnect();
  await files.write(`${folder}/flood`, "");
  await until(() => files.exists(`${folder}/flooded`)); // Output that nobody reads must not hold the command up.

  const clients = [await commands.connect(first.pid), await commands.connect(first.pid)];
  await files.write(`${folder}/go`, "");
  for (const client of clients) {
    const { exitCode, stdout } = await rejection(client.wait(), CommandExitError);
    assert.deepEqual([client.pid, exitCode, stdout.slice(-6)], [first.pid, 3, "later\n"]);
  }
  await rejection(commands.connect(NO_SUCH_PID), NotFoundError);
});

test("what a command leaves in the background goes on", async () => {
  const { sandbox, files, folder } = await shared();
  await output(sandbox, `(${waitFor("go")}; touch answered) > /dev/null 2>&1 &`, { cwd: folder });
  await files.write(`${folder}/go`, "");
  await until(() => files.exists(`${folder}/answered`));
});

mainTest("standard input is sent, and closed", async () => {
  const { commands } = await shared();
  const seen = collector();
  const command = await commands.run("cat; echo closed", { background: true, stdin: true, onStdout: seen.add });
  await commands.sendStdin(command.pid, `${ODD}\n`);
  await seen.shows(`${ODD}\n`);
  await command.sendStdin("");
  await command.sendStdin(new TextEncoder().encode("bytes\n"));
  await command.closeStdin();
  assert.equal((await command.wait()).stdout, `${ODD}\nbytes\nclosed\n`);
});

test("large input arrives whole, by single calls and by a stream", async () => {
  const { commands } = await shared();
  const parts = [randomBytes(1_000_000), ...Array.from({ length: 50 }, () => randomBytes(5000))];
  const command = await commands.run("sha256sum", { background: true, stdin: true });
  await command.sendStdin(parts[0]);
  const input = commands.streamInput(command.pid);
  for (const part of parts.slice(1)) await input.send(part);
  await input.close();
  await command.closeStdin();
  assert.equal((await command.wait()).stdout, `${createHash("sha256").update(Buffer.concat(parts)).digest("hex")}  -\n`);
});

test("input for a command that takes none is an error", async () => {
  const { commands } = await shared();
  const command = await commands.run("sleep 600", { background: true });
  await rejection(command.sendStdin("lost"), SandboxError, /stdin|input/);
  await command.kill();
  await rejection(commands.sendStdin(NO_SUCH_PID, "lost"), NotFoundError);
  await rejection(commands.closeStdin(NO_SUCH_PID), NotFoundError);
  await rejection(commands.streamInput(NO_SUCH_PID).close(), NotFoundError);
});

mainTest("a command is killed, even if it ignores SIGTERM", async () => {
  const { sandbox, commands } = await shared();
  const seen = collector();
  const command = await commands.run("trap '' TERM; echo up; exec sleep 600", { background: true, onStdout: seen.add });
  await seen.shows("up");
  assert.equal(await isAlive(sandbox, command.pid), true);
  assert.equal(await command.kill(), true);
  assert.equal((await rejection(command.wait(), CommandExitError, /kill/i)).exitCode, -1);
  assert.equal(await isAlive(sandbox, command.pid), false);
  assert.equal(await commands.kill(command.pid), false);
  assert.equal(await commands.kill(NO_SUCH_PID), false);
});

test("a command can catch SIGTERM", async () => {
  const { commands } = await shared();
  const seen = collector();
  const line = "trap 'echo caught; exit 0' TERM; echo up; while :; do sleep 0.05; done";
  const command = await commands.run(line, { background: true, onStdout: seen.add });
  await seen.shows("up");
  // The protocol has this signal, though the client has no method of its own for it.
  await commands.rpc.sendSignal({ process: { selector: { case: "pid", value: command.pid } }, signal: 15 });
  assert.equal((await command.wait()).stdout, "up\ncaught\n");
});

mainTest("large, multi-byte and invalid output arrives whole", async () => {
  const { sandbox, commands } = await shared();
  const { stdout, stderr } = await commands.run("yes 'é☃😀' | head -n 300000; seq 100000 >&2");
  assert.ok(stdout === "é☃😀\n".repeat(300_000), `${stdout.length} characters came`);
  assert.ok(stderr === Array.from({ length: 100_000 }, (_, index) => `${index + 1}\n`).join(""));
  assert.equal(await output(sandbox, String.raw`printf '\xe2\x98'; sleep 0.1; printf '\x83 \xff \0'`), "☃ \ufffd \0");
});

test("many commands at once keep their outputs apart", async () => {
  const { sandbox } = await shared();
  const numbers = Array.from({ length: 20 }, (_, number) => String(number));
  assert.deepEqual(await Promise.all(numbers.map((number) => output(sandbox, `printf ${number}`))), numbers);
});

const type = (pty, terminal, text) => pty.sendInput(terminal.pid, new TextEncoder().encode(text));

mainTest("a terminal takes input, is resized, and gives its exit code", async () => {
  const { pty, folder } = await shared();
  const screen = collector();
  const terminal = await pty.create({ cols: 91, rows: 17, cwd: folder, envs: { ONE: "é☃" }, onData: screen.add });
  await type(pty, terminal, 'echo "<$(stty size) $TERM $ONE $PWD>"\n');
  await screen.shows(`<17 91 xterm-256color é☃ ${folder}>\r\n`);
  await pty.resize(terminal.pid, { cols: 120, rows: 40 });
  await type(pty, terminal, 'echo "<$(stty size)>"; exit 5\n');
  assert.equal((await rejection(terminal.wait(), CommandExitError)).exitCode, 5);
  assert.match(screen.text, /<40 120>/);
});

test("Ctrl-C in a terminal ends the job and not the shell", async () => {
  const { pty } = await shared();
  const screen = collector();
  const terminal = await pty.create({ cols: 80, rows: 24, onData: screen.add });
  const input = pty.streamInput(terminal.pid);
  await input.send("(echo job $((1 + 1)); exec sleep 600)\n");
  await screen.shows("job 2");
  await input.send("\x03");
  await screen.shows("^C");
  await input.send("echo status $?; exit 0\n");
  await screen.shows("status 130");
  await input.close();
  assert.equal((await terminal.wait()).exitCode, 0);
});

mainTest("a terminal is reconnected to, and killed", async () => {
  const { sandbox, commands, pty } = await shared();
  const first = await pty.create({ cols: 80, rows: 24, onData: () => {} });
  await type(pty, first, "kept=$((6 * 7))\n");
  await first.disconnect();
  assert.equal(await isListed(commands, first.pid), true);

  const screen = collector();
  const second = await pty.connect(first.pid, { onData: screen.add });
  await type(pty, second, "echo kept $kept\n");
  await screen.shows("kept 42");
  assert.equal(await pty.kill(first.pid), true);
  await rejection(second.wait(), CommandExitError);
  assert.equal(await isAlive(sandbox, first.pid), false);
  assert.equal(await pty.kill(first.pid), false);
  await rejection(pty.resize(first.pid, { cols: 1, rows: 1 }), NotFoundError);
  await rejection(pty.connect(first.pid), NotFoundError);
});
