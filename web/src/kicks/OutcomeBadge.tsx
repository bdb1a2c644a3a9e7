import type { Kick } from "../api/kicks";
import { Badge, type Tone } from "../ui/States";

const outcomes: Record<string, [Tone, string]> = {
  pushed: ["good", "pushed"],
  "no-commits": ["plain", "no commits"],
  interrupted: ["warn", "cancelled"],
  "timed-out": ["warn", "timed out"],
  "agent-failed": ["bad", "agent failed"],
};

export function OutcomeBadge({ kick: { status, outcome } }: { kick: Kick }) {
  if (status === "busy") return <Badge tone="info">running</Badge>;
  const [tone, words] = outcomes[outcome ?? ""] ?? [status === "failed" ? "bad" : "plain", outcome ?? status];
  return <Badge tone={tone}>{words}</Badge>;
}
