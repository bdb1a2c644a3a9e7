import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { Icon, type IconName } from "./Icon";
import { notifyError } from "./Toasts";

interface Props {
  /** If this returns a promise, the button is busy until it settles, and a failure is shown. */
  onClick: () => unknown;
  kind?: "primary" | "danger" | "quiet";
  icon?: IconName;
  /** The name of a button whose text is missing, or does not say what it acts on. */
  label?: string;
  hint?: string;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Button({ onClick, kind, icon, label, hint, disabled, children }: Props) {
  const [busy, setBusy] = useState(false);
  const act = async () => {
    if (busy || disabled) return;
    setBusy(true);
    try {
      await onClick();
    } catch (error) {
      notifyError(error);
    }
    setBusy(false);
  };
  // The attribute `disabled` would take the keyboard's focus away.
  return (
    <button
      type="button"
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      title={hint ?? (children ? undefined : label)}
      aria-busy={busy}
      aria-disabled={busy || disabled}
      onClick={() => void act()}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
