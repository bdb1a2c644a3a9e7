// The types in this folder hold the fields of docs/openapi.json that the console uses.
import { path, request, requestJson } from "./client";

export interface Done {
  messages?: string[];
}

export interface Sandbox extends Done {
  name: string;
  state: "starting" | "running" | "stopping" | "stopped";
  provider: string;
  environment: string;
  tenant: string;
  time_left_s: number | null;
  snapshot: "fixed" | "evolving" | null;
  can_save: boolean;
  address: string | null;
  idle_release_s?: number | null;
  auto_extend?: boolean;
  confinement?: string;
  outdated?: boolean;
  destroyed_at_deadline?: boolean;
  start_error?: string;
  unsaved?: boolean;
  set_aside_as?: string;
  commands?: { time: number; command: string; status: number; timed_out?: boolean }[];
}

/** The times are those of this browser's clock, which may differ from the server's. */
export interface TimedSandbox extends Sandbox {
  deadline?: number;
  idleRelease?: number;
}

function timed(sandbox: Sandbox): TimedSandbox {
  const after = (seconds?: number | null) => (seconds == null ? undefined : Date.now() + seconds * 1000);
  return { ...sandbox, deadline: after(sandbox.time_left_s), idleRelease: after(sandbox.idle_release_s) };
}

const at = (name: string) => path`/hive/v1/sandboxes/${name}`;

export async function checkToken(candidate: string, signal?: AbortSignal): Promise<void> {
  await requestJson("GET", "/hive/v1/sandboxes", { headers: { "X-API-Key": candidate }, signal });
}

export async function listSandboxes(signal: AbortSignal): Promise<TimedSandbox[]> {
  return (await requestJson<Sandbox[]>("GET", "/hive/v1/sandboxes", { signal })).map(timed);
}

export async function getSandbox(name: string, signal?: AbortSignal): Promise<TimedSandbox> {
  return timed(await requestJson("GET", at(name), { signal }));
}

export function createSandbox(json: { name?: string; environment?: string; tenant?: string }): Promise<Sandbox> {
  return requestJson("POST", "/hive/v1/sandboxes", { json });
}

export function changeSandbox(
  name: string,
  change: "start" | "release" | "save" | "renew",
  json: { duration?: string } = {},
): Promise<Done> {
  return requestJson("POST", `${at(name)}/${change}`, { json });
}

export function destroySandbox(name: string): Promise<Done> {
  return requestJson("DELETE", at(name));
}

export async function exportZip(name: string, folder: string): Promise<Blob> {
  return (await request("GET", `${at(name)}/zip`, { query: { path: folder } })).blob();
}

export function importZip(name: string, folder: string, body: Blob): Promise<Done> {
  return requestJson("POST", `${at(name)}/zip`, {
    query: { path: folder },
    body,
    headers: { "Content-Type": "application/zip" },
  });
}
