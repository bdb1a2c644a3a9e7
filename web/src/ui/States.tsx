import type { ComponentChildren } from "preact";

import { hasStatus } from "../api/client";
import { sentence } from "../lib/format";
import type { Resource } from "../lib/resource";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";
import { Prose } from "./Prose";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={tone === "good" ? "check" : "warning"} />
      <div>{children}</div>
    </div>
  );
}

export function ErrorNotice({ error }: { error: Error }) {
  return (
    <Notice tone="bad">
      <Prose text={sentence(error.message)} />
    </Notice>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status">
      Loading…
    </div>
  );
}

/** Shows a resource's data, or why there is none. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, reload } = from;
  if (data !== undefined) {
    // The page's banner reports a server that does not answer.
    return (
      <>
        {error && !hasStatus(error, 0) && <ErrorNotice error={error} />}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  return (
    <Empty icon="warning" title={hasStatus(error, 404) ? "Not found" : "This could not be loaded"}>
      <p role="alert">
        <Prose text={sentence(error.message)} />
      </p>
      <Button icon="refresh" onClick={reload}>
        Try again
      </Button>
    </Empty>
  );
}
