import type { ComponentChildren } from "preact";

import { href, type Route } from "../lib/router";
import { arrowKeys } from "./arrowKeys";
import { Icon } from "./Icon";

interface HeadingProps {
  back: string;
  title: string;
  badges?: ComponentChildren;
  children?: ComponentChildren;
}

export function DetailHeading({ back, title, badges, children }: HeadingProps) {
  return (
    <header class="heading">
      <a class="button quiet square back" href={href(back)} aria-label={`Back to ${back}`}>
        <Icon name="back" />
      </a>
      <h2>{title}</h2>
      {badges}
      <div class="actions">{children}</div>
    </header>
  );
}

export function Tabs({ base, current, tabs }: { base: Route; current: string; tabs: Record<string, string> }) {
  return (
    <nav class="tabs" aria-label="Sections" onKeyDown={arrowKeys("a", "ArrowLeft", "ArrowRight")}>
      {Object.entries(tabs).map(([name, title]) => (
        <a key={name} href={href(...base, name)} aria-current={name === current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

export function Card({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** Shows each name with its value, and leaves out those that have none. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value === 0 || Boolean(value))
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface TableProps {
  /** An empty title is for a column of buttons. */
  columns: string[];
  /** What to say if there are no rows. */
  empty?: ComponentChildren;
  children: ComponentChildren[];
}

export function Table({ columns, empty, children }: TableProps) {
  if (!children.length) return <p class="nothing">{empty}</p>;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((title) => (
              <th key={title} scope="col">
                {title || <span class="for-readers">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
