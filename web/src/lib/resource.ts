import { useEffect, useMemo } from "preact/hooks";

import { tokenRefused } from "../api/session";
import { asError } from "./errors";
import { Store, useStore } from "./store";

export interface Resource<T> {
  /** The last answer. It stays while a later request fails. */
  data?: T;
  error?: Error;
  /** Resolves once the new answer is there. */
  reload: () => Promise<void>;
}

const changes = new Store({});

/** Makes every resource on the page load again, after an action that may have changed it. */
export function reloadAll(): void {
  changes.set({});
}

/** Loads what `key` names, and again `interval` milliseconds after each answer. A hidden tab loads nothing. */
export function useResource<T>(key: string, load: (signal: AbortSignal) => Promise<T>, interval?: number): Resource<T> {
  const state = useMemo(() => new Store<{ data?: T; error?: Error }>({}), [key]);
  const requests = useMemo(() => new Store({}), [key]);

  useEffect(() => {
    let request = new AbortController();
    let timer: number | undefined;
    const stop = () => {
      request.abort();
      clearTimeout(timer);
    };
    const refresh = async () => {
      stop();
      if (document.hidden || tokenRefused.value) return;
      const { signal } = (request = new AbortController());
      const result = await load(signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ data: state.value.data, error: asError(error) }),
      );
      if (signal.aborted) return;
      state.set(result);
      if (interval) timer = setTimeout(start, interval);
    };
    const start = () => void refresh();

    start();
    document.addEventListener("visibilitychange", start);
    const subscriptions = [changes.subscribe(start), requests.subscribe(start)];
    return () => {
      stop();
      document.removeEventListener("visibilitychange", start);
      for (const unsubscribe of subscriptions) unsubscribe();
    };
  }, [key, interval]);

  const reload = () =>
    new Promise<void>((resolve) => {
      const unsubscribe = state.subscribe(() => {
        unsubscribe();
        resolve();
      });
      requests.set({});
    });
  return { ...useStore(state), reload };
}
