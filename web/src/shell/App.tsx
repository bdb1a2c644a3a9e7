import { useEffect, useRef } from "preact/hooks";

import { checkToken } from "../api/sandboxes";
import { serverReachable, setToken, token, tokenRefused } from "../api/session";
import { EnvironmentsView } from "../environments/EnvironmentsView";
import { KicksView } from "../kicks/KicksView";
import { reloadAll, useResource } from "../lib/resource";
import { href, mayLeaveFor, route } from "../lib/router";
import { useStore } from "../lib/store";
import { PostureView } from "../posture/PostureView";
import { RunsView } from "../runs/RunsView";
import { SandboxesView } from "../sandboxes/SandboxesView";
import { discardAllShells, shells } from "../terminal/shells";
import { Button } from "../ui/Button";
import { ask, Dialogs } from "../ui/Dialogs";
import { Icon } from "../ui/Icon";
import { Empty, Notice } from "../ui/States";
import { Toasts } from "../ui/Toasts";
import { Contained } from "./Contained";
import { SignIn } from "./SignIn";
import { nextTheme, theme } from "./theme";

const views = [
  { name: "sandboxes", title: "Sandboxes", icon: "box", View: SandboxesView },
  { name: "environments", title: "Environments", icon: "layers", View: EnvironmentsView },
  { name: "runs", title: "Runs", icon: "pulse", View: RunsView },
  { name: "kicks", title: "Kicks", icon: "branch", View: KicksView },
  { name: "posture", title: "Posture", icon: "shield", View: PostureView },
] as const;

async function signOut(): Promise<void> {
  if (!(await mayLeaveFor([]))) return;
  const question = {
    title: "Sign out?",
    body: "This ends the shells in your open terminals.",
    accept: "Sign out",
    danger: true,
  };
  if (shells.value.some((shell) => shell.isOpen) && !(await ask(question))) return;
  discardAllShells();
  setToken(null);
}

/** Keeps asking while it is shown, since the current view may have nothing of its own to poll. */
function ServerGone() {
  useResource("server", (signal) => checkToken(token.value ?? "", signal), 2000);
  useEffect(() => reloadAll, []);
  return (
    <Notice tone="bad">
      <strong>The server does not answer.</strong> What you see may be out of date. The console reconnects when{" "}
      <code>hive-launch serve</code> is back.
    </Notice>
  );
}

function Console({ hidden }: { hidden: boolean }) {
  const [name = "sandboxes", ...rest] = useStore(route);
  const reachable = useStore(serverReachable);
  const main = useRef<HTMLElement>(null);
  const view = views.find((candidate) => candidate.name === name);
  const title = [rest[0], view?.title, "hive-launch"].filter(Boolean).join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);

  return (
    <div class="console" hidden={hidden}>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <span class="brand">
          <img src="/console/icon.svg" alt="" width={24} height={24} />
          hive-launch
        </span>
        <nav aria-label="Views">
          {views.map((other) => (
            <a key={other.name} href={href(other.name)} aria-current={other === view ? "page" : undefined}>
              <Icon name={other.icon} />
              {other.title}
            </a>
          ))}
        </nav>
        <div class="actions">
          <Button kind="quiet" icon="theme" label={`Theme: ${useStore(theme)}`} onClick={nextTheme} />
          <Button kind="quiet" icon="signOut" label="Sign out" onClick={signOut} />
        </div>
      </header>
      {!reachable && <ServerGone />}
      <main ref={main} tabIndex={-1}>
        {view ? (
          <Contained key={view.name}>
            <view.View route={rest} />
          </Contained>
        ) : (
          <Empty icon="warning" title="There is no such page">
            <a href={href("sandboxes")}>Go to the sandboxes</a>
          </Empty>
        )}
      </main>
    </div>
  );
}

export function App() {
  const hasToken = useStore(token) !== null;
  const refused = useStore(tokenRefused);
  // After a refusal the console is only hidden, so that unsaved edits outlast a restart of the server.
  return (
    <>
      {hasToken && <Console hidden={refused} />}
      {(!hasToken || refused) && <SignIn refused={refused} />}
      <Dialogs />
      <Toasts />
    </>
  );
}
