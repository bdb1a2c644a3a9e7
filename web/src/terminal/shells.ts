import { Store } from "../lib/store";
import { admitTerminalStyles } from "./contentPolicy";
import { Shell, type ShellState } from "./Shell";

/** Each sandbox has at most one shell here, which stays open while the user looks at other views. */
export const shells = new Store<readonly Shell[]>([]);

admitTerminalStyles();
addEventListener("beforeunload", (event) => {
  if (shells.value.some((shell) => shell.isOpen)) event.preventDefault();
});

export function discardShell(sandbox: string): void {
  const discarded = shells.value.find((shell) => shell.sandbox === sandbox);
  shells.set(shells.value.filter((shell) => shell !== discarded));
  discarded?.dispose();
}

export function discardAllShells(): void {
  for (const shell of shells.value) discardShell(shell.sandbox);
}

export function openShell(sandbox: string, onChange: (state: ShellState) => void): void {
  discardShell(sandbox);
  const shell = new Shell(sandbox);
  shell.state.subscribe(() => {
    if (!shells.value.includes(shell)) return;
    shells.set([...shells.value]);
    onChange(shell.state.value);
  });
  shells.set([...shells.value, shell]);
}
