import { useState } from "preact/hooks";

import type { Backend, Prospect } from "../api/posture";
import { sentence } from "../lib/format";
import { Card, Facts, Table } from "../ui/Layout";
import { Prose } from "../ui/Prose";
import { Badge } from "../ui/States";

function Verdict({ prospect: { ok, confinement, detail }, missing }: { prospect: Prospect; missing?: boolean }) {
  if (missing && !confinement) return <td class="muted">not installed</td>;
  return (
    <td title={detail}>
      <Badge tone={ok ? "good" : confinement ? "warn" : "plain"}>{confinement || "refused"}</Badge>
    </td>
  );
}

function Row({ backend }: { backend: Backend }) {
  const [open, setOpen] = useState(false);
  const prose = (text: string) => text && <Prose text={sentence(text)} />;
  return (
    <>
      <tr>
        <td>
          <button type="button" class="disclosure" aria-expanded={open} onClick={() => setOpen(!open)}>
            {backend.name}
          </button>
        </td>
        <Verdict prospect={backend.jail} missing={!backend.installed} />
        <Verdict prospect={backend.container} />
        <Verdict prospect={backend.local} missing={!backend.installed} />
        <td>{backend.tier}</td>
      </tr>
      {open && (
        <tr class="explanation">
          <td class="wide" colSpan={5}>
            <Facts
              of={{
                "In the jail": prose(backend.jail.detail),
                "In a container": prose(backend.container.detail),
                "In local mode": prose(backend.local.detail),
                "Local mode uses": prose(backend.mechanism),
                "It bounds": prose(backend.bounds),
                "It leaves open": prose(backend.leaves_open),
                "Escape hatch": backend.escape_hatch && <code>{backend.escape_hatch}</code>,
                Caution: backend.never_run && "This row has never been run against the real CLI.",
              }}
            />
          </td>
        </tr>
      )}
    </>
  );
}

export function Matrix({ backends }: { backends: Backend[] }) {
  return (
    <Card title="Matrix">
      <p class="summary">
        The confinement that each backend would get on this machine. Open a row for the reasons and the fixes.
      </p>
      <Table columns={["Backend", "Jail", "Container", "Local", "Local tier"]}>
        {backends
          .toSorted((one, other) => Number(other.installed) - Number(one.installed))
          .map((backend) => (
            <Row key={backend.name} backend={backend} />
          ))}
      </Table>
    </Card>
  );
}
