import type { Sandbox } from "../api/sandboxes";
import { Badge } from "../ui/States";

const tones = { running: "good", starting: "info", stopping: "warn", stopped: "plain" } as const;

export function StateBadge({ sandbox }: { sandbox: Sandbox }) {
  return <Badge tone={tones[sandbox.state]}>{sandbox.state}</Badge>;
}
