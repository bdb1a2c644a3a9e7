import { Store } from "../lib/store";

const storageKey = "token";

export const token = new Store(sessionStorage.getItem(storageKey));
/** Whether the server has refused the token. A server that made its own token makes another when it restarts. */
export const tokenRefused = new Store(false);
export const serverReachable = new Store(true);

export function setToken(value: string | null): void {
  if (value === null) sessionStorage.removeItem(storageKey);
  else sessionStorage.setItem(storageKey, value);
  tokenRefused.set(false);
  token.set(value);
}

/** Returns the token in a link that `serve` printed. */
export function tokenInLink(link: string): string | undefined {
  const value = /#token=(.*)$/.exec(link)?.[1];
  try {
    return value && decodeURIComponent(value);
  } catch {
    return value;
  }
}

export function isWellFormed(value: string): boolean {
  return /^[!-~]+$/.test(value);
}
