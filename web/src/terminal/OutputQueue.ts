import type { Terminal } from "@xterm/xterm";

const maxWaiting = 1 << 20;
// The first character cancels an escape sequence whose end was skipped.
const skipNotice = "\x18\r\n[Some output was skipped, because it came faster than it could be drawn.]\r\n";

/** A browser cannot slow a WebSocket down. So in a flood the oldest output is skipped, and the prompt still appears. */
export class OutputQueue {
  private waiting: Uint8Array[] = [];
  private size = 0;
  private skipped = false;
  private drawing = false;

  constructor(private readonly terminal: Terminal) {}

  add(bytes: Uint8Array): void {
    if (!bytes.length) return;
    this.waiting.push(bytes);
    this.size += bytes.length;
    while (this.size > maxWaiting && this.waiting.length > 1) {
      this.size -= this.waiting.shift()?.length ?? 0;
      this.skipped = true;
    }
    if (!this.drawing) this.draw();
  }

  private draw(): void {
    this.drawing = this.waiting.length > 0;
    if (!this.drawing) return;
    // After a key press, xterm.js draws and calls back at once, so the queue is emptied first.
    const batch = this.skipped ? [skipNotice, ...this.waiting] : this.waiting;
    this.waiting = [];
    this.size = 0;
    this.skipped = false;
    batch.forEach((piece, index) =>
      this.terminal.write(piece, index === batch.length - 1 ? () => this.draw() : undefined),
    );
  }
}
