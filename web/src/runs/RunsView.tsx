import { getRun, listRuns, type Run } from "../api/runs";
import { count, visible } from "../lib/format";
import { useResource } from "../lib/resource";
import { href, type Route } from "../lib/router";
import { Button } from "../ui/Button";
import { Card, DetailHeading, Facts } from "../ui/Layout";
import { Item, ListView } from "../ui/ListView";
import { Badge, Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/Time";
import { Changes } from "./Changes";
import { Denials } from "./Denials";
import { askToUndo } from "./undo";

const tones = { running: "good", stopped: "warn", ended: "plain" } as const;

function titleOf({ undoes, backend, sandbox, workspace }: Run): string {
  return `${undoes ? "undo" : backend || "command"} in ${sandbox || visible(workspace.split("/").pop() ?? "")}`;
}

function RunBadge({ run }: { run: Run }) {
  const denied = run.denials.filter((denial) => !denial.allowed).length;
  return denied ? (
    <Badge tone="warn">{count(denied, "denial")}</Badge>
  ) : (
    <Badge tone={tones[run.state]}>{run.state}</Badge>
  );
}

function RunDetail({ id }: { id: string }) {
  return (
    <Loaded from={useResource(id, (signal) => getRun(id, signal), 1500)}>
      {(run) => (
        <>
          <DetailHeading back="runs" title={titleOf(run)} badges={<Badge tone={tones[run.state]}>{run.state}</Badge>}>
            {run.checkpoint && (
              <Button
                kind="danger"
                disabled={run.state !== "ended"}
                hint={run.state === "ended" ? undefined : "A run can be undone once it has ended."}
                onClick={() => askToUndo(id)}
              >
                Undo this run
              </Button>
            )}
          </DetailHeading>
          <div class="page">
            <Card title="About">
              <Facts
                of={{
                  Run: <code>{run.run}</code>,
                  Started: <Ago time={run.time} />,
                  Confinement: run.confinement,
                  Sandbox: run.sandbox && <a href={href("sandboxes", run.sandbox)}>{run.sandbox}</a>,
                  Undoes: run.undoes && <a href={href("runs", run.undoes)}>{run.undoes}</a>,
                  "Listens on": run.listening.join(", "),
                  Workspace: <code>{visible(run.workspace)}</code>,
                }}
              />
            </Card>
            {run.state !== "ended" && <Denials run={run} />}
            <Changes run={run} />
          </div>
        </>
      )}
    </Loaded>
  );
}

export function RunsView({ route: [chosen] }: { route: Route }) {
  return (
    <ListView
      title="Runs"
      from={useResource("runs", listRuns, 2500)}
      item={(run) => (
        <Item
          key={run.run}
          to={["runs", run.run]}
          current={run.run === chosen}
          title={titleOf(run)}
          badge={<RunBadge run={run} />}
          notes={[run.run, <Ago time={run.time} />]}
        />
      )}
      empty={
        <Empty icon="pulse" title="No runs yet">
          <p>Start an agent in a project’s folder. What it is denied and what it changes then show up here.</p>
          <pre>hive-launch run BACKEND</pre>
        </Empty>
      }
      hint={
        <Empty icon="pulse" title="Choose a run">
          <p>Allow what it was denied, read its diff, or undo it.</p>
        </Empty>
      }
    >
      {chosen && <RunDetail key={chosen} id={chosen} />}
    </ListView>
  );
}
