import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { afterCase, e2b, mainTest, ODD, output, rejection, request, shared, test, until } from "./client.mjs";

const { FileNotFoundError, InvalidArgumentError, SandboxError, TimeoutError } = e2b;
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");
const brief = ({ name, path, type }) => ({ name, path, type });
const UPLOADS = [{}, { useOctetStream: true }, { gzip: true }];

mainTest("text is written, read and overwritten", async () => {
  const { sandbox, files, folder } = await shared();
  const [path, text] = [`${folder}/new/folders/note.txt`, `${ODD}\r\n--boundary\r\n\r\n`];
  assert.deepEqual(brief(await files.write(path, text)), { name: "note.txt", path, type: "file" });
  assert.equal(await files.read(path), text);
  assert.equal(await output(sandbox, `cat ${path}; chmod 755 ${path}`), text);
  await files.write(path, "short");
  assert.equal(await files.read(path), "short");
  assert.equal((await files.getInfo(path)).mode, 0o755);
});

test("a relative path starts at the workspace, and a tilde at the home", async () => {
  const { sandbox, files, folder } = await shared();
  assert.equal((await files.write(`${folder.replace("/workspace/", "")}/note`, "one")).path, `${folder}/note`);
  assert.equal((await files.write("~/note", "two")).path, "/home/dev/note");
  await files.write("/tmp/note", "three");
  assert.equal(await output(sandbox, `cat ${folder}/note ~/note /tmp/note`), "onetwothree");
  assert.equal(await files.read("~/note"), "two");
});

mainTest("bytes go up and come down in every form", async () => {
  const { sandbox, files, folder } = await shared();
  const bytes = new Uint8Array(randomBytes(700_001));
  const blob = new Blob([bytes]);
  const uploads = [...UPLOADS.map((options) => [bytes, options]), [bytes.buffer], [blob], [blob.stream()], [blob.stream(), { gzip: true }]];
  for (const [index, [data, options]] of uploads.entries()) await files.write(`${folder}/${index}`, data, options);
  const expected = uploads.map((_, index) => `${digest(bytes)}  ${index}\n`).join("");
  assert.equal(await output(sandbox, "sha256sum *", { cwd: folder }), expected);

  for (const options of [{ format: "bytes" }, { format: "blob" }, { format: "stream" }, { format: "bytes", gzip: true }]) {
    const read = await files.read(`${folder}/0`, options);
    assert.equal(digest(Buffer.from(await new Response(read).arrayBuffer())), digest(bytes), JSON.stringify(options));
  }
});

test("several files are written at once", async () => {
  const { files, folder } = await shared();
  for (const [index, options] of UPLOADS.entries()) {
    const given = ["one", "deep/er/two", "é ☃"].map((name) => ({ path: `${folder}/${index}/${name}`, data: name }));
    given.push({ path: `${folder}/${index}/empty`, data: "" });
    const written = await files.write(given, options);
    assert.deepEqual(written.map((one) => one.path), given.map((one) => one.path));
    for (const { path, data } of given) assert.equal(await files.read(path), data);
  }
});

test("an empty file replaces a full one", async () => {
  const { files, folder } = await shared();
  const path = `${folder}/file`;
  for (const options of UPLOADS) {
    await files.write(path, "full");
    await files.write(path, "", options);
    assert.equal(await files.read(path), "");
  }
  assert.equal((await files.read(path, { format: "bytes" })).length, 0);
  assert.equal(await new Response(await files.read(path, { format: "stream" })).text(), "");
});

test("a file whose size the system does not know is read whole", async () => {
  const { sandbox, files } = await shared();
  assert.equal(await files.read("/proc/version"), await output(sandbox, "cat /proc/version"));
});

test("odd names stay as they are", async () => {
  const { files, folder } = await shared();
  const names = [ODD, "-rf", " edges ", "two\nlines", "back\\slash", "$(touch made)", "n".repeat(255)].sort();
  for (const [index, name] of names.entries()) {
    assert.equal((await files.write(`${folder}/${name}`, name, UPLOADS[index % 2])).name, name);
    assert.equal(await files.read(`${folder}/${name}`), name);
  }
  assert.deepEqual((await files.list(folder)).map((one) => one.name).sort(), names);
  for (const name of names) await files.remove(`${folder}/${name}`);
  assert.deepEqual(await files.list(folder), []);
});

test("a name that is not UTF-8 does not spoil a list", async () => {
  const { sandbox, files, folder } = await shared();
  await output(sandbox, String.raw`touch good $'latin-\xe9'`, { cwd: folder });
  assert.deepEqual((await files.list(folder)).map((one) => one.name), ["good", "latin-\ufffd"]);
});

mainTest("a folder is listed to a depth", async () => {
  const { sandbox, files, folder } = await shared();
  await output(sandbox, "mkdir -p a/b/c; touch .hidden a/one a/b/two z", { cwd: folder });
  const listed = async (depth) => (await files.list(folder, { depth })).map((one) => `${one.type} ${one.path.replace(`${folder}/`, "")}`);
  assert.deepEqual(await listed(), ["file .hidden", "dir a", "file z"]);
  assert.deepEqual(await listed(2), ["file .hidden", "dir a", "dir a/b", "file a/one", "file z"]);
  assert.deepEqual(await listed(99), ["file .hidden", "dir a", "dir a/b", "dir a/b/c", "file a/b/two", "file a/one", "file z"]);
});

mainTest("getInfo and exists describe files, folders and links", async () => {
  const { sandbox, files, folder } = await shared();
  const line = "printf 12345 > file; chmod 640 file; TZ=UTC touch -t 200102030405.06 file; ln -s file link; ln -s nothing broken";
  await output(sandbox, line, { cwd: folder });
  const info = await files.getInfo(`${folder}/file`);
  assert.deepEqual(brief(info), { name: "file", path: `${folder}/file`, type: "file" });
  assert.deepEqual([info.size, info.mode, info.permissions], [5, 0o640, "-rw-r-----"]);
  assert.deepEqual(info.modifiedTime, new Date("2001-02-03T04:05:06Z"));
  assert.ok(info.owner && info.group);
  assert.equal((await files.getInfo(folder)).type, "dir");

  const link = await files.getInfo(`${folder}/link`);
  assert.equal(link.type, "symlink");
  assert.match(link.symlinkTarget, /(^|\/)file$/);
  assert.equal(await files.read(`${folder}/link`), "12345");
  assert.deepEqual((await files.list(folder)).find((one) => one.name === "file"), info);
  const exist = await Promise.all(["file", "link", "broken", "nothing"].map((name) => files.exists(`${folder}/${name}`)));
  assert.deepEqual(exist, [true, true, true, false]);
});

mainTest("folders are made, renamed and removed", async () => {
  const { sandbox, files, folder } = await shared();
  assert.deepEqual([await files.makeDir(`${folder}/a/b`), await files.makeDir(`${folder}/a/b`)], [true, false]);
  await files.write(`${folder}/a/b/old`, "content");
  const moved = await files.rename(`${folder}/a/b/old`, `${folder}/a/made/new`);
  assert.deepEqual(brief(moved), { name: "new", path: `${folder}/a/made/new`, type: "file" });
  assert.equal((await files.rename(`${folder}/a`, `${folder}/c`)).type, "dir");
  assert.equal(await output(sandbox, "find . -type f; ln -s c link", { cwd: folder }), "./c/made/new\n");

  await files.remove(`${folder}/link`);
  assert.equal(await files.read(`${folder}/c/made/new`), "content");
  await files.remove(`${folder}/c`);
  await files.remove(`${folder}/c`); // Removing what is not there is no error.
  assert.deepEqual(await files.list(folder), []);
});

mainTest("a missing file and a wrong kind of file have their own errors", async () => {
  const { files, folder } = await shared();
  const [missing, file] = [`${folder}/missing`, `${folder}/file`];
  await files.write(file, "");
  for (const format of ["text", "stream"]) await rejection(files.read(missing, { format }), FileNotFoundError, /missing/);
  await rejection(files.getInfo(missing), FileNotFoundError, /missing/);
  await rejection(files.list(missing), FileNotFoundError, /missing/);
  await rejection(files.rename(missing, `${folder}/other`), FileNotFoundError, /missing/);
  await rejection(files.watchDir(missing, () => {}), FileNotFoundError, /missing/);

  await rejection(files.read(folder), InvalidArgumentError, /directory|folder/);
  await rejection(files.write(folder, "text"), InvalidArgumentError, /directory|folder/);
  await rejection(files.list(file), InvalidArgumentError, /directory|folder/);
  await rejection(files.makeDir(file), InvalidArgumentError, /directory|folder/);
  await rejection(files.watchDir(file, () => {}), InvalidArgumentError, /directory|folder/);
});

test("the system is not the client's to write, however large the upload", async () => {
  const { files } = await shared();
  for (const data of ["small", randomBytes(5_000_000)])
    await rejection(files.write("/bin/new", data), SandboxError, /\/bin\/new/, /Read-only|Permission denied/);
  assert.equal(await files.exists("/bin/new"), false);
});

// Starts a watch. `shows` waits for an event such as "create name".
async function watch(files, folder, options) {
  const events = [];
  const lines = () => events.map(({ type, name }) => `${type} ${name}`);
  const handle = await files.watchDir(folder, (event) => void events.push(event), options);
  afterCase(() => handle.stop());
  return { handle, events, lines, shows: (line) => until(() => lines().includes(line), () => `${line} in ${lines()}`) };
}

mainTest("a watch reports each kind of change in one folder", async () => {
  const { sandbox, files, folder } = await shared();
  await files.makeDir(`${folder}/below`);
  const exits = [];
  const watched = await watch(files, folder, { onExit: (error) => void exits.push(error) });
  await output(sandbox, "touch below/unseen; echo text > a; chmod 600 a; mv a b; rm b", { cwd: folder });
  await watched.shows("remove b");
  assert.deepEqual([...new Set(watched.lines())], ["create a", "write a", "chmod a", "rename a", "create b", "remove b"]);
  await files.write(`${folder}/${ODD}`, "text");
  await watched.shows(`write ${ODD}`);
  await watched.handle.stop();
  await until(() => exits.length > 0);
  assert.deepEqual(exits, [undefined]);
});

test("a recursive watch follows old and new folders", async () => {
  const { sandbox, files, folder } = await shared();
  await files.makeDir(`${folder}/old/deep`);
  const watched = await watch(files, folder, { recursive: true, includeEntry: true });
  await output(sandbox, "echo text > old/deep/file; mkdir new", { cwd: folder });
  await watched.shows("write old/deep/file");
  await watched.shows("create new");
  assert.deepEqual(brief(watched.events[0].entry), { name: "file", path: `${folder}/old/deep/file`, type: "file" });
  await output(sandbox, "echo text > new/file; mv old moved", { cwd: folder });
  await watched.shows("write new/file");
  await watched.shows("create moved");
  await output(sandbox, "rm moved/deep/file", { cwd: folder });
  await watched.shows("remove moved/deep/file");
});

test("a watch ends at its time-out", async () => {
  const { files, folder } = await shared();
  const ended = new Promise((_, reject) => files.watchDir(folder, () => {}, { timeoutMs: 1000, onExit: reject }).catch(reject));
  await rejection(ended, TimeoutError);
});

test("a signed URL reads or writes one file without a token", async () => {
  const { sandbox, files, folder } = await shared();
  const path = `${folder}/é signed`;
  const target = (url) => {
    assert.equal(new URL(url).origin, process.env.E2B_SANDBOX_URL);
    return url.slice(process.env.E2B_SANDBOX_URL.length);
  };
  const form = new FormData();
  form.append("file", new Blob(["uploaded"]), "another name");
  const encoded = new Response(form);
  const upload = { method: "POST", headers: Object.fromEntries(encoded.headers), body: await encoded.text() };
  assert.equal((await request(target(await sandbox.uploadUrl(path)), upload)).status, 200);
  assert.equal(await files.read(path), "uploaded");

  const download = target(await sandbox.downloadUrl(path, { useSignatureExpiration: 600 }));
  assert.deepEqual(await request(download), { status: 200, text: "uploaded" });
  assert.equal((await request(download, upload)).status, 401);
  assert.equal((await request(download.replace("signed", "other"))).status, 401);
  assert.equal((await request(target(await sandbox.downloadUrl(path, { useSignatureExpiration: -10 })))).status, 401);
});
