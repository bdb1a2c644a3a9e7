import { getSandbox, type Sandbox } from "../api/sandboxes";
import { Explorer } from "../files/Explorer";
import { useResource } from "../lib/resource";
import { TerminalPane } from "../terminal/TerminalPane";
import { Button } from "../ui/Button";
import { DetailHeading, Tabs } from "../ui/Layout";
import { Empty, Loaded } from "../ui/States";
import { Countdown } from "../ui/Time";
import * as actions from "./actions";
import { Overview } from "./Overview";
import { StateBadge } from "./StateBadge";

const tabs = { overview: "Overview", terminal: "Terminal", files: "Files" };

function NotRunning({ sandbox }: { sandbox: Sandbox }) {
  return (
    <Empty icon="folder" title={`This sandbox is ${sandbox.state}`}>
      <p>Its files are kept. Start it to browse them.</p>
      <Button kind="primary" icon="play" onClick={() => actions.start(sandbox)}>
        Start the sandbox
      </Button>
    </Empty>
  );
}

export function SandboxDetail({ name, tab }: { name: string; tab: string }) {
  const resource = useResource(name, (signal) => getSandbox(name, signal), 2000);
  const current = Object.hasOwn(tabs, tab) ? tab : "overview";
  return (
    <Loaded from={resource}>
      {(sandbox) => {
        const running = sandbox.state === "running";
        return (
          <>
            <DetailHeading
              back="sandboxes"
              title={name}
              badges={
                <>
                  <StateBadge sandbox={sandbox} />
                  {sandbox.deadline && (
                    <span class="muted" role="timer">
                      <Countdown to={sandbox.deadline} /> left
                    </span>
                  )}
                </>
              }
            >
              {running && <Button onClick={() => actions.renew(sandbox)}>Renew</Button>}
              <Button onClick={() => (running ? actions.close(sandbox) : actions.start(sandbox))}>
                {running ? "Close" : "Start"}
              </Button>
              {sandbox.can_save && <Button onClick={() => actions.saveSnapshot(sandbox)}>Save snapshot</Button>}
              <Button kind="danger" onClick={() => actions.destroy(sandbox)}>
                Delete
              </Button>
            </DetailHeading>
            <Tabs base={["sandboxes", name]} current={current} tabs={tabs} />
            {current === "overview" && <Overview sandbox={sandbox} />}
            {current === "terminal" && <TerminalPane sandbox={sandbox} onOpen={() => actions.openTerminal(sandbox)} />}
            <Explorer
              sandbox={name}
              shown={current === "files"}
              stopped={running ? undefined : <NotRunning sandbox={sandbox} />}
            />
          </>
        );
      }}
    </Loaded>
  );
}
