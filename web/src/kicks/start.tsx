import { type Kick, listAgents, startKick } from "../api/kicks";
import { reloadAll } from "../lib/resource";
import { navigate } from "../lib/router";
import { ask } from "../ui/Dialogs";
import { Field } from "../ui/Field";

const example = `agent_sandbox: {enabled: true}
agents:
  scanner:
    backend: BACKEND
    sandbox: {enabled: true, runtime: jail}`;

async function explainNoAgent(): Promise<void> {
  await ask({
    title: "No agent can be kicked",
    body: (
      <>
        <p>
          A kick needs an agent whose sandbox is enabled in <code>launch.yaml</code>. Posture names the key that each of
          your agents lacks.
        </p>
        <pre>{example}</pre>
      </>
    ),
    accept: "Go to Posture",
    action: () => navigate("posture"),
  });
}

export async function askToKick(earlier: Kick[]): Promise<void> {
  const agents = (await listAgents()).filter((agent) => agent.can_kick);
  if (!agents.length) return explainNoAgent();
  await ask({
    title: "New kick",
    accept: "Start",
    body: (
      <>
        <Field
          label="Agent"
          name="agent"
          initial={earlier[0]?.agent}
          options={agents.map(({ name, backend }) => [name, backend ? `${name} (${backend})` : name])}
        />
        <Field
          label="Repository"
          name="repo"
          required
          placeholder="https://github.com/OWNER/NAME"
          suggestions={[...new Set(earlier.map((kick) => kick.repo))]}
        />
        <Field label="Prompt" name="prompt" type="multiline" required hint="Only commits are pushed, so ask for one." />
        <div class="pair">
          <Field label="Start from" name="ref" placeholder="The default branch" />
          <Field label="Push to" name="branch" placeholder="A new branch" />
        </div>
      </>
    ),
    action: async (fields) => {
      const given = (name: string) => fields(name).trim() || undefined;
      const kick = await startKick({
        agent: fields("agent"),
        repo: fields("repo").trim(),
        prompt: fields("prompt"),
        ref: given("ref"),
        branch: given("branch"),
      });
      reloadAll();
      navigate("kicks", kick.id);
    },
  });
}
