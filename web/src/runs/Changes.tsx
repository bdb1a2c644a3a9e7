import { type Diff, getDiff, getPatch, type Run } from "../api/runs";
import { count, sentence, visible } from "../lib/format";
import { useResource } from "../lib/resource";
import { download } from "../lib/transfer";
import { Button } from "../ui/Button";
import { Card, Table } from "../ui/Layout";
import { Badge, Loaded } from "../ui/States";
import { Patch } from "./Patch";
import { askToUndo } from "./undo";

const tones = { added: "good", deleted: "bad", modified: "info" } as const;
const maxFiles = 500;
const maxPatchSize = 512 << 10;

async function loadChanges(run: string, signal: AbortSignal) {
  const diff = await getDiff(run, signal);
  const patch = await getPatch(run, signal);
  return { diff, patch, shown: await patch.slice(0, maxPatchSize).text() };
}

function Files({ run, diff }: { run: Run; diff: Diff }) {
  return (
    <>
      <Table columns={["File", "Change", "Lines", ""]} empty="No file has changed.">
        {diff.files.slice(0, maxFiles).map(({ path, status, kind, added, removed }) => (
          <tr key={path}>
            <td class="wide">
              <code>{visible(path)}</code> {kind !== "file" && <span class="muted">{kind}</span>}
            </td>
            <td>
              <Badge tone={tones[status]}>{status}</Badge>
            </td>
            <td class="number">
              {added ? <span class="plus">+{added}</span> : null}{" "}
              {removed ? <span class="minus">−{removed}</span> : null}
            </td>
            <td class="buttons">
              {run.state === "ended" && (
                <Button
                  kind="quiet"
                  label={`Undo ${visible(path)}`}
                  onClick={() => askToUndo(run.run, { paths: [path] })}
                >
                  Undo
                </Button>
              )}
            </td>
          </tr>
        ))}
      </Table>
      {diff.files.length > maxFiles && <p class="nothing">And {count(diff.files.length - maxFiles, "more file")}.</p>}
    </>
  );
}

function Remarks({ diff }: { diff: Diff }) {
  const short = (id: string) => (/^[0-9a-f]{40,}$/.test(id) ? id.slice(0, 10) : id || "nothing");
  const remarks = [
    ...diff.commits.map(({ id, subject, author }) => ["Commit", short(id), `${subject} (${author})`]),
    ...diff.repositories.flatMap(({ path, status, refs, parts }) => [
      ...refs.map(({ name, before, after }) => ["Ref", name, `${short(before)} → ${short(after)}`]),
      ...(parts.length || status !== "modified" ? [["Repository", path, parts.join(", ") || status]] : []),
    ]),
    ...diff.left_out.map(({ path, reason }) => ["Not covered", path, reason]),
  ];
  if (!remarks.length) return null;
  return (
    <Table columns={["Also", "Name", "Detail"]}>
      {remarks.slice(0, maxFiles).map(([kind, name = "", detail = ""], index) => (
        <tr key={index}>
          <td class="muted">{kind}</td>
          <td>
            <code>{visible(name)}</code>
          </td>
          <td class="wide">{visible(detail)}</td>
        </tr>
      ))}
    </Table>
  );
}

function Checkpointed({ run }: { run: Run }) {
  // A diff of a run under way reads the whole workspace, so it is not polled.
  const changes = useResource(`${run.run} ${run.state}`, (signal) => loadChanges(run.run, signal));
  const { patch, shown = "" } = changes.data ?? {};
  const refresh = (
    <Button icon="refresh" onClick={changes.reload}>
      Refresh
    </Button>
  );
  return (
    <>
      <Card title="Changes" actions={run.state !== "ended" && refresh}>
        <Loaded from={changes}>
          {({ diff }) => (
            <>
              {diff.files.length > 0 && <p class="summary">{sentence(diff.summary)}</p>}
              <Files run={run} diff={diff} />
              <Remarks diff={diff} />
            </>
          )}
        </Loaded>
      </Card>
      {patch && shown && (
        <Card
          title="Diff"
          actions={
            <Button icon="download" onClick={() => download(`${run.run}.patch`, patch)}>
              Download
            </Button>
          }
        >
          <Patch text={shown} />
          {patch.size > maxPatchSize && (
            <p class="nothing">This is only the start of the diff. Download it to see all of it.</p>
          )}
        </Card>
      )}
    </>
  );
}

export function Changes({ run }: { run: Run }) {
  if (run.checkpoint) return <Checkpointed run={run} />;
  return (
    <Card title="Changes">
      <p class="nothing">
        This run has no checkpoint, so it has no diff and cannot be undone. <code>--checkpoint</code> takes one.
      </p>
    </Card>
  );
}
