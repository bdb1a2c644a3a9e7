import { useLayoutEffect, useRef } from "preact/hooks";

import { Store } from "./store";

/** The segments of the address after `#/`. */
export type Route = readonly string[];
type Guard = (next: Route) => Promise<boolean>;

const guards = new Set<Guard>();

function routeOf(hash: string): Route {
  try {
    return hash.startsWith("#/") ? hash.slice(2).split("/").filter(Boolean).map(decodeURIComponent) : [];
  } catch {
    return [];
  }
}

export const route = new Store(routeOf(location.hash));

export function href(...segments: Route): string {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

export function navigate(...segments: Route): void {
  location.hash = href(...segments);
}

export async function mayLeaveFor(next: Route): Promise<boolean> {
  for (const guard of guards) if (!(await guard(next))) return false;
  return true;
}

export async function followAddress(): Promise<void> {
  const next = routeOf(location.hash);
  if (await mayLeaveFor(next)) route.set(next);
  else history.replaceState(null, "", href(...route.value));
}

/** While `active`, the guard can refuse a change of view, and the browser asks before the page is closed. */
export function useLeaveGuard(active: boolean, guard: Guard): void {
  const latest = useRef(guard);
  latest.current = guard;
  useLayoutEffect(() => {
    if (!active) return undefined;
    const ask: Guard = (next) => latest.current(next);
    const warn = (event: Event) => event.preventDefault();
    guards.add(ask);
    addEventListener("beforeunload", warn);
    return () => {
      guards.delete(ask);
      removeEventListener("beforeunload", warn);
    };
  }, [active]);
}
