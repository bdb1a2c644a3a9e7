import type { ComponentChildren } from "preact";

import type { Resource } from "../lib/resource";
import { href, type Route } from "../lib/router";
import { arrowKeys } from "./arrowKeys";
import { Loaded } from "./States";

interface Props<T> {
  title: string;
  action?: ComponentChildren;
  from: Resource<T[]>;
  item: (value: T) => ComponentChildren;
  /** What to show if the list is empty. */
  empty: ComponentChildren;
  /** What to show beside the list while nothing is chosen. */
  hint: ComponentChildren;
  /** The details of the chosen item. A narrow window shows them in place of the list. */
  children: ComponentChildren;
}

export function ListView<T>({ title, action, from, item, empty, hint, children }: Props<T>) {
  return (
    <div class={`split ${children ? "chosen" : from.data?.length ? "" : "alone"}`}>
      <section class="side" aria-label={title}>
        <header>
          <h1>{title}</h1>
          {action}
        </header>
        <div class="items" onKeyDown={arrowKeys("a.item")}>
          <Loaded from={from}>{(values) => (values.length ? values.map(item) : !children && empty)}</Loaded>
        </div>
      </section>
      <section class="detail" aria-label="Details">
        {children ?? hint}
      </section>
    </div>
  );
}

interface ItemProps {
  to: Route;
  current: boolean;
  title: string;
  badge?: ComponentChildren;
  /** The parts of the second line. Empty ones are left out. */
  notes: ComponentChildren[];
}

export function Item({ to, current, title, badge, notes }: ItemProps) {
  return (
    <a class="item" href={href(...to)} aria-current={current || undefined}>
      <strong>{title}</strong>
      {badge}
      <small>{notes.filter(Boolean).map((note, index) => [index ? " · " : "", note])}</small>
    </a>
  );
}
