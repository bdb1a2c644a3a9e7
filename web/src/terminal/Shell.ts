import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

import { openSocket, path } from "../api/client";
import { Store } from "../lib/store";
import { ask } from "../ui/Dialogs";
import { isWebAddress } from "../ui/Link";
import { OutputQueue } from "./OutputQueue";

export type ShellState =
  | { phase: "connecting" | "open" | "closed" }
  | { phase: "exited"; status: number }
  | { phase: "failed"; reason: string };

const maxFrame = 16 << 10;

const theme = {
  background: "#14161b",
  foreground: "#dfe2e8",
  cursor: "#f2b233",
  selectionBackground: "#3d4658",
  red: "#f2777a",
  green: "#7fcf8f",
  yellow: "#e9c46a",
  blue: "#79aefc",
  magenta: "#cf9bf2",
  cyan: "#66cbd6",
  brightBlack: "#7c8494",
};

/** A program chooses both a link's text and its address, so the user sees the address first. */
function openLink(url: string): void {
  if (!isWebAddress(url)) return;
  void ask({
    title: "Open this link?",
    body: url,
    accept: "Open",
    action: () => open(url, "_blank", "noopener,noreferrer"),
  });
}

/** One shell in a sandbox, with its screen. It outlives the view that shows it. */
export class Shell {
  readonly state = new Store<ShellState>({ phase: "connecting" });
  private readonly element = document.createElement("div");
  private readonly fitter = new FitAddon();
  private readonly terminal = new Terminal({
    theme,
    fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
    fontSize: 13,
    lineHeight: 1.2,
    scrollback: 5000,
    linkHandler: { activate: (_, url) => openLink(url) },
  });
  private readonly output = new OutputQueue(this.terminal);
  private socket?: WebSocket;

  constructor(readonly sandbox: string) {
    this.terminal.loadAddon(this.fitter);
    this.terminal.onData((text) => this.send(new TextEncoder().encode(text)));
    this.terminal.onBinary((text) => this.send(Uint8Array.from(text, (character) => character.charCodeAt(0))));
    this.terminal.onResize(() => this.sendSize());
    // These keys are left to the page: the one that leaves the terminal, and Ctrl+C when there is something to copy.
    this.terminal.attachCustomKeyEventHandler(
      ({ key, shiftKey, ctrlKey }) =>
        !(shiftKey && key === "F6") && !(ctrlKey && key === "c" && this.terminal.hasSelection()),
    );
    this.element.addEventListener("copy", () => setTimeout(() => this.terminal.clearSelection()));
  }

  get isOpen(): boolean {
    return this.state.value.phase === "connecting" || this.state.value.phase === "open";
  }

  /** The first call starts the shell, since only then is the size known. Returns what takes the screen out again. */
  showIn(parent: HTMLElement): () => void {
    parent.append(this.element);
    if (!this.socket) this.terminal.open(this.element);
    this.fitter.fit();
    this.socket ??= this.connect();
    this.terminal.focus();
    const observer = new ResizeObserver(() => parent.clientWidth && this.fitter.fit());
    observer.observe(parent);
    return () => {
      observer.disconnect();
      this.element.remove();
    };
  }

  close(): void {
    this.end({ phase: "closed" });
  }

  dispose(): void {
    this.close();
    this.terminal.dispose();
  }

  private connect(): WebSocket {
    const { cols, rows } = this.terminal;
    const socket = openSocket(path`/hive/v1/sandboxes/${this.sandbox}/terminal`, { cols, rows });
    socket.onopen = () => {
      this.state.set({ phase: "open" });
      this.sendSize();
    };
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
      if (typeof data !== "string") {
        this.output.add(new Uint8Array(data));
        return;
      }
      const { exit, error } = JSON.parse(data) as { exit?: number; error?: string };
      if (exit !== undefined) this.end({ phase: "exited", status: exit });
      else if (error !== undefined) this.end({ phase: "failed", reason: error });
    };
    socket.onclose = () => {
      const reason =
        this.state.value.phase === "open"
          ? "the connection to the server was lost"
          : "the server did not open a terminal";
      this.end({ phase: "failed", reason });
    };
    return socket;
  }

  private send(bytes: Uint8Array): void {
    if (this.state.value.phase !== "open") return;
    for (let start = 0; start < bytes.length; start += maxFrame)
      this.socket?.send(bytes.subarray(start, start + maxFrame));
  }

  private sendSize(): void {
    const { cols, rows } = this.terminal;
    if (this.state.value.phase === "open") this.socket?.send(JSON.stringify({ cols, rows }));
  }

  private end(state: ShellState): void {
    if (!this.isOpen) return;
    this.socket?.close();
    this.terminal.options.disableStdin = true;
    this.state.set(state);
  }
}
