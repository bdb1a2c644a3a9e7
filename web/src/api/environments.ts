import { path, requestJson } from "./client";
import type { Done } from "./sandboxes";

export interface Environment {
  name: string;
  provider: string;
  image: string | null;
  snapshot: "fixed" | "evolving" | null;
  has_snapshot: boolean;
  per_tenant: boolean;
  clis: string[];
  port: number | null;
  address: string | null;
  wake_on_visit: boolean;
  secrets: string[];
  sandboxes: string[];
  tenants: { name: string; has_snapshot: boolean; address: string | null; sandboxes: string[] }[];
}

export interface Snapshot {
  environment: string;
  provider: string;
  tenant: string;
  current: string;
  previous: string;
  set_aside: Record<string, string>;
}

export function listEnvironments(signal?: AbortSignal): Promise<Environment[]> {
  return requestJson("GET", "/hive/v1/environments", { signal });
}

export function listSnapshots(signal: AbortSignal): Promise<Snapshot[]> {
  return requestJson("GET", "/hive/v1/snapshots", { signal });
}

export function initSnapshot(environment: string): Promise<Done> {
  return requestJson("POST", path`/hive/v1/snapshots/${environment}/init`, { json: {} });
}

export function restoreSnapshot({ environment, provider, tenant }: Snapshot, generation?: string): Promise<Done> {
  return requestJson("POST", path`/hive/v1/snapshots/${environment}/restore`, {
    json: { provider, tenant: tenant || undefined, generation },
  });
}

export function removeSnapshot({ environment, provider, tenant }: Snapshot): Promise<Done> {
  return requestJson("DELETE", path`/hive/v1/snapshots/${environment}`, {
    query: { provider, tenant: tenant || undefined },
  });
}
