import { useLayoutEffect, useRef } from "preact/hooks";

import type { Sandbox } from "../api/sandboxes";
import { sentence } from "../lib/format";
import { useStore } from "../lib/store";
import { Button } from "../ui/Button";
import { Empty } from "../ui/States";
import type { Shell, ShellState } from "./Shell";
import { shells } from "./shells";

function describe(state: ShellState): string {
  if (state.phase === "exited") return `The shell ended with status ${state.status}.`;
  if (state.phase === "failed") return sentence(state.reason);
  return { connecting: "Connecting…", open: "Connected", closed: "The terminal is closed." }[state.phase];
}

function Screen({ shell, onOpen }: { shell: Shell; onOpen: () => void }) {
  const state = useStore(shell.state);
  const screen = useRef<HTMLDivElement>(null);
  const toolbar = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => (screen.current ? shell.showIn(screen.current) : undefined), [shell]);

  const leaveOnKey = (event: KeyboardEvent) => {
    if (event.key !== "F6" || !event.shiftKey) return;
    event.preventDefault();
    toolbar.current?.querySelector("button")?.focus();
  };
  return (
    <div class="pane" onKeyDown={leaveOnKey}>
      <div class="toolbar" ref={toolbar}>
        <span class={`connection ${state.phase}`} role="status">
          {describe(state)}
        </span>
        <div class="actions">
          <span class="keys">
            <kbd>Shift+F6</kbd> leaves the terminal
          </span>
          <Button onClick={shell.isOpen ? () => shell.close() : onOpen}>
            {shell.isOpen ? "Close terminal" : "Open a new terminal"}
          </Button>
        </div>
      </div>
      <div class="screen" ref={screen} />
    </div>
  );
}

export function TerminalPane({ sandbox, onOpen }: { sandbox: Sandbox; onOpen: () => void }) {
  const shell = useStore(shells).find((other) => other.sandbox === sandbox.name);
  if (shell) return <Screen shell={shell} onOpen={onOpen} />;
  return (
    <Empty icon="terminal" title="No terminal is open">
      <p>
        {sandbox.state === "running" ? "The shell" : "Opening one starts the sandbox. The shell"} stays open while you
        look at other views.
        {sandbox.snapshot === "fixed" &&
          ` When it ends, you can save your work as the snapshot of ${sandbox.environment}.`}
      </p>
      <Button kind="primary" icon="terminal" onClick={onOpen}>
        Open a terminal
      </Button>
    </Empty>
  );
}
