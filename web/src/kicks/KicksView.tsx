import { listKicks } from "../api/kicks";
import { useResource } from "../lib/resource";
import type { Route } from "../lib/router";
import { Button } from "../ui/Button";
import { Item, ListView } from "../ui/ListView";
import { Empty } from "../ui/States";
import { Ago } from "../ui/Time";
import { KickDetail } from "./KickDetail";
import { OutcomeBadge } from "./OutcomeBadge";
import { askToKick } from "./start";

function repositoryName(url: string): string | undefined {
  return /([^/:]+?)(\.git)?\/*$/.exec(url)?.[1];
}

export function KicksView({ route: [chosen] }: { route: Route }) {
  const kicks = useResource("kicks", listKicks, 3000);
  return (
    <ListView
      title="Kicks"
      action={
        <Button kind="primary" icon="plus" onClick={() => askToKick(kicks.data ?? [])}>
          New kick
        </Button>
      }
      from={kicks}
      item={(kick) => (
        <Item
          key={kick.id}
          to={["kicks", kick.id]}
          current={kick.id === chosen}
          title={kick.agent}
          badge={<OutcomeBadge kick={kick} />}
          notes={[repositoryName(kick.repo), <Ago time={kick.started} />]}
        />
      )}
      empty={
        <Empty icon="branch" title="No kicks yet">
          <p>
            A kick takes a prompt to a pushed branch and a pull request, unattended, with no token inside the sandbox.
          </p>
        </Empty>
      }
      hint={
        <Empty icon="branch" title="Choose a kick">
          <p>Follow its transcript, read its findings, or open its pull request.</p>
        </Empty>
      }
    >
      {chosen && <KickDetail key={chosen} id={chosen} />}
    </ListView>
  );
}
