import type { Text } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { hasStatus } from "../api/client";
import type { Entry, SandboxFiles } from "../api/files";
import { visible } from "../lib/format";
import { useLeaveGuard } from "../lib/router";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialogs";
import { Badge } from "../ui/States";
import { notify, notifyError } from "../ui/Toasts";
import { downloadFile } from "./actions";
import { createCodeView } from "./codeView";
import { encodeText, sameBytes, type TextFile } from "./textFile";

interface Props {
  files: SandboxFiles;
  entry: Entry;
  file: TextFile;
  onClose: () => void;
  onReload: () => Promise<void>;
}

async function hasChanged(files: SandboxFiles, path: string, expected: Uint8Array): Promise<boolean> {
  try {
    const now = await files.read(path, expected.length);
    return !now || !sameBytes(now, expected);
  } catch (error) {
    if (hasStatus(error, 404)) return true;
    throw error;
  }
}

export function Editor({ files, entry, file, onClose, onReload }: Props) {
  const name = visible(entry.name);
  const parent = useRef<HTMLDivElement>(null);
  const editing = useRef<{ view: EditorView; saved: Text; saving?: boolean }>();
  const [unsaved, setUnsaved] = useState(false);
  const bytesOf = (text: Text) => encodeText({ ...file, text: text.toString() });
  const compare = () => setUnsaved(editing.current?.view.state.doc.eq(editing.current.saved) === false);

  useLayoutEffect(() => {
    if (!parent.current) return undefined;
    const view = createCodeView(parent.current, name, file, compare);
    editing.current = { view, saved: view.state.doc };
    compare();
    view.focus();
    return () => view.destroy();
  }, [file]);

  const mayDiscard = async () =>
    !unsaved ||
    ask({
      title: "Discard your changes?",
      body: `Your changes to ${name} are not saved.`,
      accept: "Discard",
      decline: "Keep editing",
      danger: true,
    });
  useLeaveGuard(
    unsaved,
    async ([view, sandbox]) => (view === "sandboxes" && sandbox === files.sandbox) || mayDiscard(),
  );

  const mayOverwrite = () =>
    ask({
      title: "The file has changed",
      body: `${name} was changed or removed in the sandbox after you opened it. Saving replaces it with your version.`,
      accept: "Overwrite",
      danger: true,
    });
  const save = async () => {
    const current = editing.current;
    if (!current || current.saving || !unsaved) return;
    current.saving = true;
    try {
      const text = current.view.state.doc;
      if ((await hasChanged(files, entry.path, bytesOf(current.saved))) && !(await mayOverwrite())) return;
      await files.write(entry.path, new Blob([bytesOf(text)]));
      current.saved = text;
      compare();
      notify(`Saved ${name}.`);
    } finally {
      current.saving = false;
    }
  };
  const saveOnKey = (event: KeyboardEvent) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save().catch(notifyError);
  };

  return (
    <div class="pane editor" onKeyDown={saveOnKey}>
      <div class="toolbar">
        <Button
          kind="quiet"
          icon="back"
          label="Back to the folder"
          onClick={async () => (await mayDiscard()) && onClose()}
        />
        <strong class="name">{name}</strong>
        {unsaved && <Badge tone="warn">Unsaved</Badge>}
        <div class="actions">
          <Button
            kind="quiet"
            icon="refresh"
            label="Reload the file"
            onClick={async () => (await mayDiscard()) && onReload()}
          />
          <Button kind="quiet" icon="download" label={`Download ${name}`} onClick={() => downloadFile(files, entry)} />
          <Button kind="primary" disabled={!unsaved} onClick={save}>
            Save
          </Button>
        </div>
      </div>
      <div class="code" ref={parent} />
      <footer>
        <span>
          UTF-8{file.hasByteOrderMark && " with BOM"} · {file.lineEnds === "mixed" ? "Mixed line ends" : file.lineEnds}
        </span>
        <span class="keys">
          <kbd>Ctrl+S</kbd> saves · <kbd>Esc</kbd> then <kbd>Tab</kbd> leaves the editor
        </span>
      </footer>
    </div>
  );
}
