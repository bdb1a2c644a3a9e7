import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import { hasStatus, pieces } from "../api/client";
import { openTranscript } from "../api/kicks";
import { useResource } from "../lib/resource";
import { Store, useStore } from "../lib/store";
import { download } from "../lib/transfer";
import { Button } from "../ui/Button";
import { Card } from "../ui/Layout";
import { ErrorNotice } from "../ui/States";

const maxShown = 256 << 10;

/** Drops a terminal's escape sequences and other control characters. */
function plainText(output: string): string {
  // eslint-disable-next-line no-control-regex
  const controls = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))|\r(?=\n)|[^\P{Cc}\n\r\t]/gu;
  return output.replace(controls, "").replaceAll("\r", "\n");
}

/** The end of a transcript. A request that is cut off is taken up where it stopped. */
class Follower {
  readonly shown = new Store({ text: "", shortened: false });
  private readonly decoder = new TextDecoder();
  private output = "";
  private offset = 0;
  private shortened = false;
  private complete = false;
  private timer?: number;

  constructor(private readonly kick: string) {}

  async follow(signal: AbortSignal): Promise<true> {
    if (this.complete) return true;
    for await (const piece of pieces(await openTranscript(this.kick, this.offset, signal))) {
      signal.throwIfAborted();
      this.offset += piece.length;
      this.output += this.decoder.decode(piece, { stream: true });
      this.shortened ||= this.output.length > maxShown;
      this.output = this.output.slice(-maxShown);
      this.timer ??= setTimeout(() => this.publish(), 100);
    }
    this.complete = true;
    this.publish();
    return true;
  }

  private publish(): void {
    this.timer = undefined;
    this.shown.set({ text: plainText(this.output), shortened: this.shortened });
  }
}

export function Transcript({ kick, live }: { kick: string; live: boolean }) {
  const follower = useMemo(() => new Follower(kick), [kick]);
  const { data: complete, error } = useResource(kick, (signal) => follower.follow(signal), 2000);
  const { text, shortened } = useStore(follower.shown);
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);

  const save = (
    <Button icon="download" onClick={async () => download(`${kick}.log`, await (await openTranscript(kick, 0)).blob())}>
      Download
    </Button>
  );
  return (
    <Card title="Transcript" actions={!live && text && save}>
      {error && !live && !hasStatus(error, 0) && <ErrorNotice error={error} />}
      {shortened && (
        <p class="summary">This is only the end. The whole transcript can be downloaded once the kick has ended.</p>
      )}
      {text ? (
        <pre
          class="transcript"
          ref={box}
          role="log"
          tabIndex={0}
          onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) =>
            (atEnd.current = scrollHeight - scrollTop - clientHeight < 24)
          }
        >
          {text}
        </pre>
      ) : (
        !error && (
          <p class="nothing">
            {live ? "Waiting for the agent’s output…" : complete ? "The agent printed nothing." : "Loading…"}
          </p>
        )
      )}
    </Card>
  );
}
