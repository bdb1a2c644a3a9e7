import { useMemo } from "preact/hooks";

import { visible } from "../lib/format";

const lineClasses: Record<string, string> = { "+": "inserted", "-": "deleted", "@": "hunk", "\\": "hunk" };

function FilePatch({ text }: { text: string }) {
  const [heading = "", ...lines] = text.replace(/\n$/, "").split("\n");
  const name = /^diff --git a\/(.*) b\/\1$/.exec(heading)?.[1] ?? heading.replace("diff --git ", "");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const inHunks = (index: number) => firstHunk >= 0 && index >= firstHunk;
  return (
    <details open>
      <summary>{visible(name)}</summary>
      <pre tabIndex={0}>
        {lines.map((line, index) =>
          inHunks(index) || !/^(index|---|\+\+\+) /.test(line) ? (
            <span key={index} class={inHunks(index) ? lineClasses[line.charAt(0)] : "hunk"}>
              {line.replace(/\r$/, "").split("\t").map(visible).join("\t")}
              {"\n"}
            </span>
          ) : null,
        )}
      </pre>
    </details>
  );
}

export function Patch({ text }: { text: string }) {
  // The pattern names the line feed, because `^` would also match after a carriage return in a file's content.
  const files = useMemo(
    () => text.split(/(?<=\n)(?=diff --git )/).map((part, index) => <FilePatch key={index} text={part} />),
    [text],
  );
  return <div class="patch">{files}</div>;
}
