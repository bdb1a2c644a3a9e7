import { type Entry, isFolder, type SandboxFiles } from "../api/files";
import { exportZip, importZip } from "../api/sandboxes";
import { count, visible } from "../lib/format";
import { chooseFiles, download } from "../lib/transfer";
import { ask } from "../ui/Dialogs";
import { Field } from "../ui/Field";
import { notify } from "../ui/Toasts";

function join(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}

/** Asks for a name that nothing in the folder has yet, and gives its path to `action`. */
function askName(
  files: SandboxFiles,
  folder: string,
  words: { title: string; accept: string; initial?: string },
  action: (path: string) => Promise<void>,
) {
  return ask({
    ...words,
    body: <Field label="Name" name="name" initial={words.initial} required />,
    action: async (fields) => {
      const name = fields("name");
      if (name.includes("/") || name === "." || name === "..")
        throw new Error("A name cannot have a slash, or be “.” or “..”.");
      if (await files.exists(join(folder, name)))
        throw new Error(`This folder already has ${name}. Choose another name.`);
      await action(join(folder, name));
    },
  });
}

export async function createFile(files: SandboxFiles, folder: string): Promise<Entry | undefined> {
  let created: Entry | undefined;
  await askName(files, folder, { title: "New file", accept: "Create" }, async (path) => {
    await files.write(path, new Blob());
    created = await files.stat(path);
  });
  return created;
}

export function createFolder(files: SandboxFiles, folder: string) {
  return askName(files, folder, { title: "New folder", accept: "Create" }, (path) => files.makeFolder(path));
}

export function rename(files: SandboxFiles, folder: string, entry: Entry) {
  const words = { title: `Rename ${visible(entry.name)}`, accept: "Rename", initial: entry.name };
  return askName(files, folder, words, (path) => files.move(entry.path, path));
}

export function remove(files: SandboxFiles, entry: Entry) {
  const what = entry.symlinkTarget ? "the link" : isFolder(entry) ? "the folder and all that is in it" : "the file";
  return ask({
    title: `Delete ${visible(entry.name)}?`,
    body: `This deletes ${what}, and cannot be undone.`,
    accept: "Delete",
    danger: true,
    action: () => files.remove(entry.path),
  });
}

export async function downloadFile(files: SandboxFiles, entry: Entry): Promise<void> {
  download(entry.name, await files.readAll(entry.path));
}

export async function upload(
  files: SandboxFiles,
  folder: string,
  chosen: File[],
  onProgress: (text: string) => void,
): Promise<void> {
  if (!chosen.length) return;
  const present = new Set((await files.list(folder)).map((entry) => entry.name));
  const taken = chosen.map((file) => file.name).filter((name) => present.has(name));
  const question = {
    title: `Replace ${count(taken.length, "file")}?`,
    body: `This folder already has ${taken.join(", ")}.`,
  };
  if (taken.length && !(await ask({ ...question, accept: "Replace", danger: true }))) return;
  for (const [index, file] of chosen.entries()) {
    onProgress(`Uploading ${file.name} (${index + 1} of ${chosen.length})…`);
    await files.write(join(folder, file.name), file);
  }
  notify(`Uploaded ${count(chosen.length, "file")}.`);
}

export async function exportFolder(files: SandboxFiles, folder: string): Promise<void> {
  download(`${files.sandbox}-${folder.split("/").pop() || "root"}.zip`, await exportZip(files.sandbox, folder));
}

export async function importArchive(files: SandboxFiles, folder: string): Promise<void> {
  const [archive] = await chooseFiles({ accept: ".zip,application/zip" });
  if (!archive) return;
  const imported = await ask({
    title: `Import ${archive.name}?`,
    body: `It is unpacked into ${visible(folder)}, and replaces the files there that have the same names.`,
    accept: "Import",
    action: () => importZip(files.sandbox, folder, archive),
  });
  if (imported) notify(`Imported ${archive.name}.`);
}
