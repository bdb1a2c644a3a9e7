import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";

import { type Entry, SandboxFiles } from "../api/files";
import { size, visible } from "../lib/format";
import { ask } from "../ui/Dialogs";
import { downloadFile } from "./actions";
import { Editor } from "./Editor";
import { Folder } from "./Folder";
import { decodeText, maxEditableSize, type TextFile } from "./textFile";

interface Props {
  sandbox: string;
  /** The explorer stays in the page while it is hidden, so that it keeps its folder and any unsaved edits. */
  shown: boolean;
  /** What to show in place of the folder, if the sandbox does not run. */
  stopped?: ComponentChildren;
}

export function Explorer({ sandbox, shown, stopped }: Props) {
  const files = useMemo(() => new SandboxFiles(sandbox), [sandbox]);
  const [place, setPlace] = useState<{ path: string; focus?: string }>({ path: "." });
  const [opened, setOpened] = useState<{ entry: Entry; file: TextFile }>();

  const open = async (entry: Entry) => {
    const bytes = await files.read(entry.path, maxEditableSize);
    const file = bytes && decodeText(bytes);
    if (file) {
      setOpened({ entry, file });
      setPlace((current) => ({ ...current, focus: entry.path }));
      return;
    }
    await ask({
      title: `${visible(entry.name)} cannot be edited here`,
      body: bytes
        ? "It is not UTF-8 text, so saving it could damage it."
        : `The editor opens files of up to ${size(maxEditableSize)}.`,
      accept: "Download",
      action: () => downloadFile(files, entry),
    });
  };

  return (
    <div class="pane" hidden={!shown}>
      {opened ? (
        <Editor files={files} {...opened} onClose={() => setOpened(undefined)} onReload={() => open(opened.entry)} />
      ) : (
        shown &&
        (stopped ?? (
          <Folder
            key={place.path}
            files={files}
            {...place}
            onEnter={(path, focus) => setPlace({ path, focus })}
            onOpen={open}
          />
        ))
      )}
    </div>
  );
}
