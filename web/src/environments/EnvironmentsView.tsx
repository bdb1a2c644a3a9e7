import { listEnvironments } from "../api/environments";
import { count } from "../lib/format";
import { useResource } from "../lib/resource";
import { href, type Route } from "../lib/router";
import { Item, ListView } from "../ui/ListView";
import { Badge, Empty, Loaded } from "../ui/States";
import { EnvironmentDetail } from "./EnvironmentDetail";

const example = `environments:
  web:
    init: echo hello > index.html
    start: python3 -m http.server 8000
    port: 8000`;

export function EnvironmentsView({ route: [chosen] }: { route: Route }) {
  const environments = useResource("environments", listEnvironments, 5000);
  const environment = environments.data?.find(({ name }) => name === chosen);
  const missing = (
    <Empty icon="warning" title="Not found">
      <p>The config has no environment named {chosen}.</p>
      <a href={href("environments")}>Show all environments</a>
    </Empty>
  );
  return (
    <ListView
      title="Environments"
      from={environments}
      item={({ name, snapshot, provider, sandboxes, tenants }) => (
        <Item
          key={name}
          to={["environments", name]}
          current={name === chosen}
          title={name}
          badge={snapshot && <Badge>{snapshot}</Badge>}
          notes={[
            provider,
            count(sandboxes.length, "sandbox", "sandboxes"),
            tenants.length && count(tenants.length, "tenant"),
          ]}
        />
      )}
      empty={
        <Empty icon="layers" title="No environments yet">
          <p>
            An environment says how its sandboxes are set up, and keeps the result as a snapshot. Add one to{" "}
            <code>launch.yaml</code>:
          </p>
          <pre>{example}</pre>
        </Empty>
      }
      hint={
        <Empty icon="layers" title="Choose an environment">
          <p>See its snapshots, its tenants and its published addresses.</p>
        </Empty>
      }
    >
      {chosen && (
        <Loaded from={environments}>
          {() => (environment ? <EnvironmentDetail key={chosen} environment={environment} /> : missing)}
        </Loaded>
      )}
    </ListView>
  );
}
