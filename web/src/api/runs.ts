import { path, request, requestJson } from "./client";
import type { Done } from "./sandboxes";

export interface Grant {
  host?: string;
  host_port?: number;
}

export interface Denial {
  host: string;
  grant: Grant | null;
  allowed: boolean;
}

export interface Run {
  run: string;
  state: "running" | "stopped" | "ended";
  time: number;
  backend: string;
  workspace: string;
  sandbox: string;
  confinement: string;
  checkpoint: boolean;
  undoes: string;
  listening: number[];
  denials: Denial[];
}

export type Change = "added" | "deleted" | "modified";

export interface Diff {
  summary: string;
  files: { path: string; status: Change; kind: string; added: number | null; removed: number | null }[];
  repositories: {
    path: string;
    status: Change;
    refs: { name: string; before: string; after: string }[];
    parts: string[];
  }[];
  commits: { repository: string; id: string; author: string; subject: string }[];
  left_out: { path: string; reason: string }[];
}

export interface UndoStep {
  action: "restore" | "remove" | "leave alone";
  path: string;
  detail: string;
}

export interface UndoChoice {
  paths?: string[];
  force?: boolean;
}

export interface UndoPreview {
  has_work: boolean;
  steps: UndoStep[];
  cautions: string[];
  plan: string;
}

export interface UndoResult {
  saved_as: string | null;
  failures: string[];
}

const at = (run: string) => path`/hive/v1/runs/${run}`;

export function listRuns(signal: AbortSignal): Promise<Run[]> {
  return requestJson("GET", "/hive/v1/runs", { signal });
}

export function getRun(run: string, signal: AbortSignal): Promise<Run> {
  return requestJson("GET", at(run), { signal });
}

export function allow(run: string, json: Grant): Promise<Done> {
  return requestJson("POST", `${at(run)}/allow`, { json });
}

export function getDiff(run: string, signal: AbortSignal): Promise<Diff> {
  return requestJson("GET", `${at(run)}/diff`, { signal });
}

export async function getPatch(run: string, signal: AbortSignal): Promise<Blob> {
  return (await request("GET", `${at(run)}/patch`, { signal })).blob();
}

export function previewUndo(run: string, json: UndoChoice): Promise<UndoPreview> {
  return requestJson("POST", `${at(run)}/undo/preview`, { json });
}

export function undo(run: string, choice: UndoChoice, plan: string): Promise<UndoResult> {
  return requestJson("POST", `${at(run)}/undo`, { json: { ...choice, plan } });
}
