import { asError } from "../lib/errors";
import { sentence } from "../lib/format";
import { Store, useStore } from "../lib/store";
import { Icon } from "./Icon";

interface Toast {
  id: number;
  text: string;
  details: string[];
  failed: boolean;
}

const toasts = new Store<Toast[]>([]);
let lastId = 0;

function dismiss(id: number): void {
  toasts.set(toasts.value.filter((toast) => toast.id !== id));
}

/** A new toast replaces all but the last two errors. */
function show(text: string, failed: boolean, details: string[] = []): number {
  const errors = toasts.value.filter((toast) => toast.failed && toast.text !== text).slice(-2);
  toasts.set([...errors, { id: ++lastId, text, details, failed }]);
  return lastId;
}

/** If the server had something to say about the action, that is added, and the toast does not go by itself. */
export function notify(text: string, messages: string[] = []): void {
  const id = show(text, false, messages.map(sentence));
  if (!messages.length) setTimeout(() => dismiss(id), 5000);
}

/** An error stays until it is dismissed. */
export function notifyError(error: unknown): void {
  show(sentence(asError(error).message), true);
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text, details, failed }) => (
        <div key={id} class={`toast ${failed ? "bad" : "good"}`} role={failed ? "alert" : "status"}>
          <Icon name={failed ? "warning" : "check"} />
          <p>
            {text}
            <small>{details.join("\n")}</small>
          </p>
          <button type="button" class="button quiet square" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
