import { listEnvironments } from "../api/environments";
import { changeSandbox, createSandbox, destroySandbox, getSandbox, type Sandbox } from "../api/sandboxes";
import { reloadAll } from "../lib/resource";
import { navigate } from "../lib/router";
import { discardShell, openShell } from "../terminal/shells";
import { ask } from "../ui/Dialogs";
import { Field } from "../ui/Field";
import { notify, notifyError } from "../ui/Toasts";

export async function create(environment?: string): Promise<void> {
  const environments = await listEnvironments();
  await ask({
    title: "New sandbox",
    accept: "Create",
    body: (
      <>
        <Field
          label="Name"
          name="name"
          hint="Letters, digits, dots, dashes and underscores. Leave it empty to have one made up."
        />
        {environments.length > 0 && (
          <Field
            label="Environment"
            name="environment"
            initial={environment}
            options={[["", "None"], ...environments.map(({ name }) => [name, name] as const)]}
            hint="The first sandbox of an environment waits for its set-up."
          />
        )}
        {environments.some((other) => other.per_tenant) && (
          <Field
            label="Tenant"
            name="tenant"
            suggestions={[...new Set(environments.flatMap(({ tenants }) => tenants.map(({ name }) => name)))]}
            hint="Optional, for an environment that keeps a snapshot for each tenant."
          />
        )}
      </>
    ),
    action: async (fields) => {
      const given = (name: string) => fields(name).trim() || undefined;
      const sandbox = await createSandbox({
        name: given("name"),
        environment: given("environment"),
        tenant: given("tenant"),
      });
      if (sandbox.messages?.length) notify(`Created ${sandbox.name}.`, sandbox.messages);
      reloadAll();
      navigate("sandboxes", sandbox.name);
    },
  });
}

async function change(
  name: string,
  what: Parameters<typeof changeSandbox>[1],
  said: string,
  duration?: string,
): Promise<void> {
  const { messages } = await changeSandbox(name, what, { duration }).finally(reloadAll);
  notify(said, messages);
}

export function start({ name }: Sandbox) {
  return change(name, "start", `Started ${name}.`);
}

export function renew({ name, time_left_s }: Sandbox) {
  const hasDeadline = time_left_s !== null;
  const hint = `Such as 90s, 30m or 2h. ${hasDeadline ? "Leave it empty to repeat the last term." : "The sandbox has no deadline yet, so this sets one."}`;
  return ask({
    title: `Renew ${name}`,
    body: <Field label="Close it after" name="duration" required={!hasDeadline} hint={hint} />,
    accept: "Renew",
    action: (fields) => change(name, "renew", `Renewed ${name}.`, fields("duration").trim() || undefined),
  });
}

export function close({ name, snapshot, environment }: Sandbox) {
  return ask({
    title: `Close ${name}?`,
    body: `Its processes end, and its files are kept.${snapshot === "evolving" ? ` Its changes become the snapshot of ${environment}.` : ""}`,
    accept: "Close sandbox",
    action: () => {
      discardShell(name);
      return change(name, "release", `Closed ${name}.`);
    },
  });
}

export function destroy({ name }: Sandbox) {
  return ask({
    title: `Delete ${name}?`,
    body: "Its processes end, and its workspace and home folder are removed. This cannot be undone.",
    accept: "Delete",
    danger: true,
    action: async () => {
      discardShell(name);
      const { messages } = await destroySandbox(name);
      notify(`Deleted ${name}.`, messages);
      navigate("sandboxes");
      reloadAll();
    },
  });
}

export function saveSnapshot({ name, environment, tenant }: Sandbox) {
  const whose = tenant ? `${environment} for ${tenant}` : environment;
  return ask({
    title: `Save a snapshot of ${whose}?`,
    body: `This closes ${name}, and new sandboxes then start from its workspace and home folder, with any logins in them. The present snapshot is kept as the previous one.`,
    accept: "Save snapshot",
    decline: "Don’t save",
    action: () => {
      discardShell(name);
      return change(name, "save", `Saved the snapshot of ${whose}.`);
    },
  });
}

async function offerSnapshot(name: string): Promise<void> {
  const sandbox = await getSandbox(name);
  if (sandbox.snapshot === "fixed" && sandbox.can_save) await saveSnapshot(sandbox);
}

export function openTerminal({ name, snapshot }: Sandbox): void {
  openShell(name, ({ phase }) => {
    reloadAll();
    if (snapshot === "fixed" && (phase === "exited" || phase === "closed")) offerSnapshot(name).catch(notifyError);
  });
}
