import { requestJson } from "./client";

export interface Warning {
  agent: string;
  message: string;
  key: string;
}

export interface Prospect {
  ok: boolean;
  confinement: string;
  detail: string;
}

export interface Backend {
  name: string;
  installed: boolean;
  jail: Prospect;
  container: Prospect;
  local: Prospect;
  tier: string;
  mechanism: string;
  bounds: string;
  leaves_open: string;
  escape_hatch: string;
  never_run: boolean;
}

export interface Posture {
  kicks_enabled: boolean;
  warnings: Warning[];
  machine: Record<string, { ok: boolean; reason: string; fix: string }>;
  backends: Backend[];
}

export function getPosture(signal: AbortSignal): Promise<Posture> {
  return requestJson("GET", "/hive/v1/posture", { signal });
}
