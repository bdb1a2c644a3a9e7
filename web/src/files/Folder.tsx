import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { type Entry, isFolder, type SandboxFiles } from "../api/files";
import { size, visible } from "../lib/format";
import { useResource } from "../lib/resource";
import { chooseFiles } from "../lib/transfer";
import { arrowKeys } from "../ui/arrowKeys";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Table } from "../ui/Layout";
import { Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/Time";
import { notifyError } from "../ui/Toasts";
import * as actions from "./actions";

const rowsAtOnce = 500;
const collator = new Intl.Collator(undefined, { numeric: true });

interface Props {
  files: SandboxFiles;
  /** An absolute path, or "." for the workspace. */
  path: string;
  /** The path of the entry that takes the keyboard's focus. If no entry has it, the first does. */
  focus?: string;
  onEnter: (path: string, from: string) => void;
  onOpen: (entry: Entry) => Promise<void>;
}

async function loadFolder(files: SandboxFiles, path: string, signal: AbortSignal) {
  const [absolute, entries] = await Promise.all([
    path === "." ? files.stat(path, signal) : { path },
    files.list(path, signal),
  ]);
  entries.sort(
    (one, other) => Number(isFolder(other)) - Number(isFolder(one)) || collator.compare(one.name, other.name),
  );
  return { path: absolute.path.replace(/\/\.$/, ""), entries };
}

function Breadcrumbs({ path, onEnter }: { path: string; onEnter: Props["onEnter"] }) {
  const names = path.split("/").filter(Boolean);
  const upTo = (length: number) => `/${names.slice(0, length).join("/")}`;
  return (
    <nav class="breadcrumbs" aria-label="Folder">
      {["/", ...names].map((name, index) => (
        <button
          key={index}
          type="button"
          aria-current={index === names.length || undefined}
          onClick={() => onEnter(upTo(index), upTo(index + 1))}
        >
          {visible(name)}
        </button>
      ))}
    </nav>
  );
}

export function Folder({ files, path, focus, onEnter, onOpen }: Props) {
  const listing = useResource(path, (signal) => loadFolder(files, path, signal));
  const [rows, setRows] = useState(rowsAtOnce);
  const [progress, setProgress] = useState("");
  const [dragging, setDragging] = useState(false);
  const list = useRef<HTMLDivElement>(null);
  const folder = listing.data?.path ?? path;
  const loaded = listing.data !== undefined;

  useLayoutEffect(() => {
    if (focus === undefined || !loaded) return;
    const index = listing.data?.entries.findIndex((entry) => entry.path === focus) ?? 0;
    (list.current?.querySelectorAll<HTMLElement>(".entry")[Math.max(index, 0)] ?? list.current)?.focus();
  }, [loaded]);

  // The row that had the focus may be gone after a rename or a deletion.
  useLayoutEffect(() => {
    if (loaded && document.activeElement === document.body)
      list.current?.querySelector<HTMLElement>(".entry")?.focus({ preventScroll: true });
  }, [listing.data]);

  const thenReload = (work: Promise<unknown>) => work.finally(() => void listing.reload());
  const upload = (chosen: File[]) =>
    thenReload(actions.upload(files, folder, chosen, setProgress)).finally(() => setProgress(""));
  const createFile = async () => {
    const entry = await actions.createFile(files, folder);
    if (entry) await onOpen(entry);
  };
  const drop = (event: DragEvent) => {
    event.preventDefault();
    setDragging(false);
    if ([...(event.dataTransfer?.items ?? [])].some((item) => item.webkitGetAsEntry()?.isDirectory))
      notifyError("A folder cannot be dropped here. Import it as a ZIP file.");
    else upload([...(event.dataTransfer?.files ?? [])]).catch(notifyError);
  };

  const row = (entry: Entry) => {
    const name = visible(entry.name);
    return (
      <tr key={entry.path}>
        <td class="wide">
          <button
            type="button"
            class="entry"
            onClick={() => (isFolder(entry) ? onEnter(entry.path, "") : void onOpen(entry).catch(notifyError))}
          >
            <Icon name={isFolder(entry) ? "folder" : "file"} />
            <span>{name}</span>
            {entry.symlinkTarget && <small> → {visible(entry.symlinkTarget)}</small>}
          </button>
        </td>
        <td class="muted">{!isFolder(entry) && size(Number(entry.size ?? 0))}</td>
        <td class="muted">{entry.modifiedTime && <Ago time={entry.modifiedTime} />}</td>
        <td class="buttons">
          {!isFolder(entry) && (
            <Button
              kind="quiet"
              icon="download"
              label={`Download ${name}`}
              onClick={() => actions.downloadFile(files, entry)}
            />
          )}
          <Button
            kind="quiet"
            icon="pencil"
            label={`Rename ${name}`}
            onClick={() => thenReload(actions.rename(files, folder, entry))}
          />
          <Button
            kind="quiet"
            icon="trash"
            label={`Delete ${name}`}
            onClick={() => thenReload(actions.remove(files, entry))}
          />
        </td>
      </tr>
    );
  };

  return (
    <div
      class={`pane folder ${dragging ? "dragging" : ""}`}
      onDragOver={(event) => {
        event.preventDefault();
        setDragging(true);
      }}
      onDragLeave={() => setDragging(false)}
      onDrop={drop}
    >
      <div class="toolbar">
        {folder !== "." && <Breadcrumbs path={folder} onEnter={onEnter} />}
        <Button kind="quiet" icon="refresh" label="Refresh the folder" onClick={listing.reload} />
        <div class="actions">
          <Button disabled={!loaded} onClick={createFile}>
            New file
          </Button>
          <Button disabled={!loaded} onClick={() => thenReload(actions.createFolder(files, folder))}>
            New folder
          </Button>
          <Button disabled={!loaded} onClick={async () => upload(await chooseFiles({ multiple: true }))}>
            Upload
          </Button>
          <Button disabled={!loaded} onClick={() => thenReload(actions.importArchive(files, folder))}>
            Import ZIP
          </Button>
          <Button disabled={!loaded} onClick={() => actions.exportFolder(files, folder)}>
            Export ZIP
          </Button>
        </div>
      </div>
      <div class="entries" ref={list} tabIndex={-1} onKeyDown={arrowKeys(".entry")}>
        <Loaded from={listing}>
          {({ entries }) =>
            entries.length ? (
              <>
                <Table columns={["Name", "Size", "Changed", ""]}>{entries.slice(0, rows).map(row)}</Table>
                {entries.length > rows && (
                  <p class="nothing">
                    <Button onClick={() => setRows(rows + rowsAtOnce)}>Show more ({entries.length - rows} left)</Button>
                  </p>
                )}
              </>
            ) : (
              <Empty icon="folder" title="This folder is empty">
                <p>Drop files here to upload them.</p>
              </Empty>
            )
          }
        </Loaded>
      </div>
      {progress && <footer role="status">{progress}</footer>}
    </div>
  );
}
