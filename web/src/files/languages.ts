import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { python } from "@codemirror/lang-python";
import { yaml } from "@codemirror/lang-yaml";
import { StreamLanguage, type StreamParser } from "@codemirror/language";
import { cpp, java } from "@codemirror/legacy-modes/mode/clike";
import { css } from "@codemirror/legacy-modes/mode/css";
import { go } from "@codemirror/legacy-modes/mode/go";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { html } from "@codemirror/legacy-modes/mode/xml";
import type { Extension } from "@codemirror/state";

const legacy = (parser: StreamParser<unknown>) => () => StreamLanguage.define(parser);

const languages: [RegExp, () => Extension][] = [
  [/\.[cm]?jsx?$/, () => javascript({ jsx: true })],
  [/\.[cm]?ts$/, () => javascript({ typescript: true })],
  [/\.tsx$/, () => javascript({ typescript: true, jsx: true })],
  [/\.json$/, json],
  [/\.py$/, python],
  [/\.ya?ml$/, yaml],
  [/\.(c|cc|cpp|h|hpp)$/, legacy(cpp)],
  [/\.java$/, legacy(java)],
  [/\.css$/, legacy(css)],
  [/\.go$/, legacy(go)],
  [/\.rs$/, legacy(rust)],
  [/\.(sh|bash|bashrc|profile)$/, legacy(shell)],
  [/\.toml$/, legacy(toml)],
  [/\.(html?|xml|svg)$/, legacy(html)],
];

export function languageFor(name: string): Extension {
  return languages.find(([pattern]) => pattern.test(name.toLowerCase()))?.[1]() ?? [];
}
