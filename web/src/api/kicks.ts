import { path, request, requestJson } from "./client";
import type { Warning } from "./posture";

export interface Agent {
  name: string;
  backend: string;
  can_kick: boolean;
  warnings: Warning[];
}

export type Severity = "info" | "low" | "medium" | "high" | "critical";

export interface Report {
  summary: string;
  findings: { title: string; severity: Severity; summary: string; file?: unknown; line?: number | null }[];
}

export interface Kick {
  id: string;
  agent: string;
  status: "busy" | "idle" | "failed";
  outcome: string | null;
  exit_code: number | null;
  error: string | null;
  runtime: string;
  backend: string | null;
  repo: string;
  branch: string;
  started: number;
  ended?: number;
  workspace: string;
  commits: number;
  pushed: boolean;
  pull_request: string | null;
  findings: { commit: string; file: string; rule: string }[];
  unpushed: { kind: string; name: string; commit: string | null }[] | null;
  reports: { file: string; valid: boolean; errors: string[]; report?: Report }[];
}

const at = (kick: string) => path`/hive/v1/kicks/${kick}`;

export function listAgents(): Promise<Agent[]> {
  return requestJson("GET", "/hive/v1/agents");
}

export function listKicks(signal: AbortSignal): Promise<Kick[]> {
  return requestJson("GET", "/hive/v1/kicks", { query: { limit: 100 }, signal });
}

export function getKick(kick: string, signal: AbortSignal): Promise<Kick> {
  return requestJson("GET", at(kick), { signal });
}

export function startKick(json: {
  agent: string;
  repo: string;
  prompt: string;
  ref?: string;
  branch?: string;
}): Promise<Kick> {
  return requestJson("POST", "/hive/v1/kicks", { json });
}

export function cancelKick(kick: string): Promise<Kick> {
  return requestJson("POST", `${at(kick)}/cancel`, { json: {} });
}

/** The answer's body goes on until the kick ends. */
export function openTranscript(kick: string, offset: number, signal?: AbortSignal): Promise<Response> {
  return request("GET", `${at(kick)}/transcript`, { query: { offset }, signal });
}
