import { useEffect, useRef } from "preact/hooks";

import { cancelKick, getKick, type Kick } from "../api/kicks";
import { count, duration, sentence, visible } from "../lib/format";
import { reloadAll, useResource } from "../lib/resource";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialogs";
import { Card, DetailHeading, Facts } from "../ui/Layout";
import { ExternalLink } from "../ui/Link";
import { Loaded, Notice } from "../ui/States";
import { Ago } from "../ui/Time";
import { Findings } from "./Findings";
import { OutcomeBadge } from "./OutcomeBadge";
import { Transcript } from "./Transcript";

function cancel({ id }: Kick) {
  return ask({
    title: "Cancel this kick?",
    body: "The agent is stopped, and nothing more is pushed. Its workspace is kept.",
    accept: "Cancel the kick",
    decline: "Let it run",
    danger: true,
    action: () => cancelKick(id).finally(reloadAll),
  });
}

export function KickDetail({ id }: { id: string }) {
  // A kick that has ended does not change any more.
  const ended = useRef<Kick>();
  const resource = useResource(id, async (signal) => ended.current ?? getKick(id, signal), 1500);
  const busy = resource.data?.status === "busy";
  if (!busy) ended.current = resource.data;
  useEffect(() => (busy ? reloadAll : undefined), [busy]);
  return (
    <Loaded from={resource}>
      {(kick) => (
        <>
          <DetailHeading back="kicks" title={kick.agent} badges={<OutcomeBadge kick={kick} />}>
            {kick.status === "busy" && (
              <Button kind="danger" onClick={() => cancel(kick)}>
                Cancel kick
              </Button>
            )}
          </DetailHeading>
          <div class="page">
            {kick.error && (
              <Notice tone={kick.outcome === "interrupted" ? "warn" : "bad"}>{sentence(kick.error)}</Notice>
            )}
            {kick.pull_request && (
              <Notice tone="good">
                Pull request: <ExternalLink url={kick.pull_request} />
              </Notice>
            )}
            <Card title="About">
              <Facts
                of={{
                  Kick: <code>{kick.id}</code>,
                  Started: <Ago time={kick.started} />,
                  Took: kick.ended && duration((kick.ended - kick.started) * 1000),
                  "Runs as": [kick.backend ?? "a command", kick.runtime].join(" in "),
                  Result:
                    kick.status !== "busy" &&
                    `${count(kick.commits, "commit")}, ${kick.pushed ? "pushed" : "nothing pushed"}`,
                  Repository: <code>{visible(kick.repo)}</code>,
                  Branch: kick.branch && <code>{kick.branch}</code>,
                }}
              />
            </Card>
            <Findings kick={kick} />
            <Transcript kick={id} live={kick.status === "busy"} />
          </div>
        </>
      )}
    </Loaded>
  );
}
