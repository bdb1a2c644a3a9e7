import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

import { nonce } from "../lib/nonce";
import { languageFor } from "./languages";
import type { TextFile } from "./textFile";

export function createCodeView(parent: HTMLElement, name: string, file: TextFile, onChange: () => void): EditorView {
  return new EditorView({
    parent,
    doc: file.text,
    extensions: [
      EditorView.cspNonce.of(nonce),
      // By default the editor would turn each carriage return into a line feed.
      file.lineEnds === "mixed" ? EditorState.lineSeparator.of("\n") : [],
      EditorView.contentAttributes.of({ "aria-label": `Content of ${name}` }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onChange();
      }),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, indentWithTab]),
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      history(),
      bracketMatching(),
      syntaxHighlighting(classHighlighter),
      languageFor(name),
    ],
  });
}
