import {
  type Environment,
  initSnapshot,
  listSnapshots,
  removeSnapshot,
  restoreSnapshot,
  type Snapshot,
} from "../api/environments";
import type { Done } from "../api/sandboxes";
import { reloadAll, useResource } from "../lib/resource";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialogs";
import { Card, Table } from "../ui/Layout";
import { Loaded } from "../ui/States";
import { notify } from "../ui/Toasts";

async function report(work: Promise<Done>, said: string): Promise<void> {
  notify(said, (await work.finally(reloadAll)).messages);
}

function nameOf({ tenant }: Snapshot): string {
  return tenant ? `the snapshot of ${tenant}` : "the shared snapshot";
}

function build({ name, has_snapshot }: Environment) {
  return ask({
    title: `Run the set-up of ${name}?`,
    body: `It runs on a fresh machine, and the result becomes the shared snapshot.${has_snapshot ? " The present one is kept as the previous one." : ""}`,
    accept: "Run set-up",
    action: () => report(initSnapshot(name), `Saved a fresh snapshot of ${name}.`),
  });
}

function restore(snapshot: Snapshot, generation?: string) {
  return ask({
    title: `Restore ${nameOf(snapshot)}?`,
    body: `New sandboxes then start from ${generation ?? snapshot.previous}. The present snapshot is kept as the previous one.`,
    accept: "Restore",
    action: () => report(restoreSnapshot(snapshot, generation), `Restored ${nameOf(snapshot)}.`),
  });
}

function remove(snapshot: Snapshot) {
  return ask({
    title: `Delete ${nameOf(snapshot)}?`,
    body: "This also deletes the previous one and any that were set aside, and cannot be undone. Existing sandboxes keep their files.",
    accept: "Delete",
    danger: true,
    action: () => report(removeSnapshot(snapshot), `Deleted ${nameOf(snapshot)}.`),
  });
}

function rowsOf(snapshot: Snapshot) {
  const key = `${snapshot.provider}/${snapshot.tenant}`;
  return [
    <tr key={key}>
      <td class="wide">
        {snapshot.tenant ? `Tenant ${snapshot.tenant}` : "Shared"} <span class="muted">· {snapshot.provider}</span>
      </td>
      <td>
        <code>{snapshot.current}</code>
      </td>
      <td>{snapshot.previous ? <code>{snapshot.previous}</code> : <span class="muted">None</span>}</td>
      <td class="buttons">
        {snapshot.previous && <Button onClick={() => restore(snapshot)}>Restore previous</Button>}
        <Button kind="quiet" icon="trash" label={`Delete ${nameOf(snapshot)}`} onClick={() => remove(snapshot)} />
      </td>
    </tr>,
    ...Object.entries(snapshot.set_aside).map(([sandbox, generation]) => (
      <tr key={`${key}/${sandbox}`}>
        <td class="wide muted" colSpan={3}>
          The work of {sandbox} was set aside after a conflict, as <code>{generation}</code>
        </td>
        <td class="buttons">
          <Button onClick={() => restore(snapshot, generation)}>Make current</Button>
        </td>
      </tr>
    )),
  ];
}

export function Snapshots({ environment }: { environment: Environment }) {
  const snapshots = useResource("snapshots", listSnapshots, 5000);
  return (
    <Card title="Snapshots" actions={<Button onClick={() => build(environment)}>Run set-up</Button>}>
      <Loaded from={snapshots}>
        {(all) => (
          <Table
            columns={["For", "Current", "Previous", ""]}
            empty="There is no snapshot yet. The first sandbox makes one."
          >
            {all.filter((snapshot) => snapshot.environment === environment.name).flatMap(rowsOf)}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}
