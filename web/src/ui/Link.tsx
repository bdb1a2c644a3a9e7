import type { ComponentChildren } from "preact";

import { Icon } from "./Icon";

export function isWebAddress(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

/** Anything but an http or https address stays plain text. */
export function ExternalLink({ url, children }: { url: string; children?: ComponentChildren }) {
  if (!isWebAddress(url)) return <span>{url}</span>;
  return (
    <a class="external" href={url} target="_blank" rel="noopener noreferrer">
      {children ?? url}
      <Icon name="external" />
    </a>
  );
}
