import type { Environment } from "../api/environments";
import { href } from "../lib/router";
import { create } from "../sandboxes/actions";
import { Button } from "../ui/Button";
import { Card, DetailHeading, Facts, Table } from "../ui/Layout";
import { ExternalLink } from "../ui/Link";
import { Snapshots } from "./Snapshots";

const snapshotKinds = { fixed: "Fixed: changes when you save", evolving: "Evolving: changes at each close" };

function SandboxLinks({ names }: { names: string[] }) {
  if (!names.length) return <span class="muted">None</span>;
  return <>{names.map((name, index) => [index ? ", " : "", <a href={href("sandboxes", name)}>{name}</a>])}</>;
}

export function EnvironmentDetail({ environment }: { environment: Environment }) {
  const { name, snapshot, address, tenants } = environment;
  return (
    <>
      <DetailHeading back="environments" title={name}>
        <Button kind="primary" icon="plus" onClick={() => create(name)}>
          New sandbox
        </Button>
      </DetailHeading>
      <div class="page">
        <Card title="About">
          <Facts
            of={{
              Provider: environment.provider,
              Image: environment.image,
              Snapshot: snapshot && snapshotKinds[snapshot],
              CLIs: environment.clis.join(", "),
              Secrets: environment.secrets.join(", "),
              Sandboxes: <SandboxLinks names={environment.sandboxes} />,
              Port: environment.port && `${environment.port}${environment.wake_on_visit ? ", woken by a visit" : ""}`,
              "Published at": address && <ExternalLink url={address} />,
            }}
          />
        </Card>
        {snapshot && <Snapshots environment={environment} />}
        {(environment.per_tenant || tenants.length > 0) && (
          <Card title="Tenants">
            <Table
              columns={["Tenant", "Starts from", "Sandboxes", "Published at"]}
              empty="No tenant has a sandbox or a snapshot yet."
            >
              {tenants.map((tenant) => (
                <tr key={tenant.name}>
                  <td>{tenant.name}</td>
                  <td>{tenant.has_snapshot ? "Its own snapshot" : "The shared snapshot"}</td>
                  <td>
                    <SandboxLinks names={tenant.sandboxes} />
                  </td>
                  <td class="wide">
                    {tenant.address ? <ExternalLink url={tenant.address} /> : <span class="muted">Not published</span>}
                  </td>
                </tr>
              ))}
            </Table>
          </Card>
        )}
      </div>
    </>
  );
}
