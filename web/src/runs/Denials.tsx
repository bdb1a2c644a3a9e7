import { useRef } from "preact/hooks";

import { allow, type Denial, type Grant, type Run } from "../api/runs";
import { visible } from "../lib/format";
import { reloadAll } from "../lib/resource";
import { Button } from "../ui/Button";
import { Card, Table } from "../ui/Layout";
import { Badge } from "../ui/States";
import { notify } from "../ui/Toasts";

const maxRows = 200;

/** Each host keeps its row, so that an agent cannot put another one under the pointer just before a click. */
function useStableOrder(denials: Denial[]): Denial[] {
  const rows = useRef(new Map<string, Denial>()).current;
  for (const denial of denials.toReversed())
    if (rows.size < maxRows || rows.has(denial.host)) rows.set(denial.host, denial);
  return [...rows.values()];
}

export function Denials({ run }: { run: Run }) {
  const grant = async (denial: Denial, what: Grant) => {
    await allow(run.run, what);
    // The server reports only the latest denials, and this may no longer be one of them.
    denial.allowed = true;
    notify(
      `Allowed ${denial.host} ${run.sandbox ? `for all of ${run.sandbox}, until it is closed` : "until the run ends"}.`,
    );
    reloadAll();
  };
  const denials = useStableOrder(run.denials);
  const row = (denial: Denial) => {
    const { host, grant: what, allowed } = denial;
    return (
      <tr key={host}>
        <td class="wide">
          <code>{visible(host)}</code>
        </td>
        <td>
          <Badge tone={allowed ? "good" : "warn"}>{allowed ? "allowed" : "denied"}</Badge>
        </td>
        <td class="buttons">
          {what ? (
            <Button label={`Allow ${visible(host)}`} disabled={allowed} onClick={() => grant(denial, what)}>
              Allow
            </Button>
          ) : (
            !allowed && <span class="muted">Cannot be allowed</span>
          )}
        </td>
      </tr>
    );
  };
  return (
    <Card title="Denials">
      <Table
        columns={["Destination", "State", ""]}
        empty="Nothing has been denied so far. A denial shows up here as it happens."
      >
        {denials.map(row)}
      </Table>
    </Card>
  );
}
