import type { TimedSandbox } from "../api/sandboxes";
import { href } from "../lib/router";
import { Card, Facts, Table } from "../ui/Layout";
import { ExternalLink } from "../ui/Link";
import { Badge, Notice } from "../ui/States";
import { Ago, Countdown } from "../ui/Time";

export function Overview({ sandbox }: { sandbox: TimedSandbox }) {
  const { environment, deadline, idleRelease } = sandbox;
  const running = sandbox.state === "running";
  return (
    <div class="page">
      {sandbox.start_error && <Notice tone="bad">{sandbox.start_error}</Notice>}
      {sandbox.destroyed_at_deadline && (
        <Notice tone="warn">
          A program created this sandbox, and it is deleted with its files at the deadline. Close it to keep them.
        </Notice>
      )}
      {sandbox.outdated && (
        <Notice tone="warn">
          This sandbox was started before an upgrade. Close and start it to use the new version.
        </Notice>
      )}
      {sandbox.unsaved && <Notice tone="warn">This sandbox has work that is not in its environment’s snapshot.</Notice>}
      {sandbox.set_aside_as && (
        <Notice tone="warn">
          Another sandbox saved the snapshot first, so this one’s work was set aside as{" "}
          <code>{sandbox.set_aside_as}</code>. Save a snapshot to make it the current one.
        </Notice>
      )}
      <Card title="About">
        <Facts
          of={{
            Provider: sandbox.provider,
            Confinement: sandbox.confinement,
            Environment: environment && <a href={href("environments", environment)}>{environment}</a>,
            Tenant: sandbox.tenant,
            Snapshot: sandbox.snapshot,
            Deadline:
              running &&
              (deadline
                ? ["in ", <Countdown to={deadline} />, sandbox.auto_extend && ", renewed by activity"]
                : "None"),
            "Closes if idle": running && idleRelease && ["in ", <Countdown to={idleRelease} />],
            "Published at": sandbox.address && <ExternalLink url={sandbox.address} />,
          }}
        />
      </Card>
      <Card title="Recent commands">
        <Table columns={["Command", "Result", "When"]} empty="No command has run in this sandbox yet.">
          {(sandbox.commands ?? []).toReversed().map(({ command, status, timed_out, time }, index) => (
            <tr key={index}>
              <td class="wide">
                <code class="command">{command}</code>
              </td>
              <td>
                <Badge tone={timed_out ? "warn" : status ? "bad" : "good"}>
                  {timed_out ? "timed out" : `exit ${status}`}
                </Badge>
              </td>
              <td class="muted">
                <Ago time={time} />
              </td>
            </tr>
          ))}
        </Table>
      </Card>
    </div>
  );
}
