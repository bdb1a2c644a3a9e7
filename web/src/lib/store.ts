import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component, and that components can follow with `useStore`. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T): void {
    if (Object.is(value, this.current)) return;
    this.current = value;
    for (const listener of [...this.listeners]) listener();
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState({});
  const shown = store.value;
  useLayoutEffect(() => {
    if (!Object.is(shown, store.value)) redraw({});
    return store.subscribe(() => redraw({}));
  }, [store]);
  return shown;
}
