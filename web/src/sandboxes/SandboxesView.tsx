import { listSandboxes } from "../api/sandboxes";
import { useResource } from "../lib/resource";
import type { Route } from "../lib/router";
import { useStore } from "../lib/store";
import { shells } from "../terminal/shells";
import { Button } from "../ui/Button";
import { Item, ListView } from "../ui/ListView";
import { Empty } from "../ui/States";
import { Countdown } from "../ui/Time";
import { create } from "./actions";
import { SandboxDetail } from "./SandboxDetail";
import { StateBadge } from "./StateBadge";

export function SandboxesView({ route: [chosen, tab = "overview"] }: { route: Route }) {
  const sandboxes = useResource("sandboxes", listSandboxes, 3000);
  const openShells = useStore(shells).filter((shell) => shell.isOpen);
  return (
    <ListView
      title="Sandboxes"
      action={
        <Button kind="primary" icon="plus" onClick={() => create()}>
          New sandbox
        </Button>
      }
      from={sandboxes}
      item={(sandbox) => (
        <Item
          key={sandbox.name}
          to={["sandboxes", sandbox.name]}
          current={sandbox.name === chosen}
          title={sandbox.name}
          badge={<StateBadge sandbox={sandbox} />}
          notes={[
            sandbox.environment || sandbox.provider,
            sandbox.tenant,
            sandbox.deadline && [<Countdown to={sandbox.deadline} />, " left"],
            sandbox.unsaved && "unsaved",
            openShells.some((shell) => shell.sandbox === sandbox.name) && "terminal open",
          ]}
        />
      )}
      empty={
        <Empty icon="box" title="No sandboxes yet">
          <p>
            A sandbox is a confined machine that keeps its files. Create one here, through the API, or on the command
            line:
          </p>
          <pre>hive-launch sandbox exec demo -- uname -a</pre>
        </Empty>
      }
      hint={
        <Empty icon="box" title="Choose a sandbox">
          <p>See its commands, open a terminal in it, or edit its files.</p>
        </Empty>
      }
    >
      {chosen && <SandboxDetail key={chosen} name={chosen} tab={tab} />}
    </ListView>
  );
}
