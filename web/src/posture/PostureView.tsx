import { getPosture, type Posture } from "../api/posture";
import { sentence } from "../lib/format";
import { useResource } from "../lib/resource";
import { Button } from "../ui/Button";
import { Card, Table } from "../ui/Layout";
import { Prose } from "../ui/Prose";
import { Badge, Loaded } from "../ui/States";
import { Matrix } from "./Matrix";

function Warnings({ posture: { kicks_enabled, warnings } }: { posture: Posture }) {
  const off = <Prose text="Kicks are turned off. Set `agent_sandbox.enabled: true` to turn them on." />;
  return (
    <Card
      title="Gate warnings"
      actions={<Badge tone={kicks_enabled ? "good" : "plain"}>kicks are {kicks_enabled ? "on" : "off"}</Badge>}
    >
      <Table
        columns={["Agent", "Warning", "Key that fixes it"]}
        empty={kicks_enabled ? "The gate has no warnings." : off}
      >
        {warnings.map(({ agent, message, key }, index) => (
          <tr key={index}>
            <td>{agent || <span class="muted">All</span>}</td>
            <td class="wide">
              <Prose text={message.charAt(0).toUpperCase() + message.slice(1)} />
            </td>
            <td>
              <code class="key">{key}</code>
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Machine({ posture: { machine } }: { posture: Posture }) {
  return (
    <Card title="This machine">
      <Table columns={["Feature", "State", "Why, and the fix"]}>
        {Object.entries(machine).map(([name, { ok, reason, fix }]) => (
          <tr key={name}>
            <td>{name.replaceAll("_", " ")}</td>
            <td>
              <Badge tone={ok ? "good" : "warn"}>{ok ? "works" : "missing"}</Badge>
            </td>
            <td class="wide">
              <Prose text={[reason, fix].filter(Boolean).map(sentence).join(" ")} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function PostureView() {
  const resource = useResource("posture", getPosture);
  return (
    <div class="whole">
      <header class="heading">
        <h1>Posture</h1>
        <div class="actions">
          <Button icon="refresh" onClick={resource.reload}>
            Check again
          </Button>
        </div>
      </header>
      <Loaded from={resource}>
        {(posture) => (
          <div class="page">
            <Warnings posture={posture} />
            <Matrix backends={posture.backends} />
            <Machine posture={posture} />
          </div>
        )}
      </Loaded>
    </div>
  );
}
