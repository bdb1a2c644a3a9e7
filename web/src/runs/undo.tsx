import { previewUndo, undo, type UndoChoice, type UndoPreview } from "../api/runs";
import { sentence, visible } from "../lib/format";
import { reloadAll } from "../lib/resource";
import { ask } from "../ui/Dialogs";
import { Badge, Notice } from "../ui/States";
import { notify, notifyError } from "../ui/Toasts";

const tones = { restore: "info", remove: "bad", "leave alone": "plain" } as const;

function Steps({ preview }: { preview: UndoPreview }) {
  return (
    <>
      <ul class="steps" tabIndex={0} aria-label="Steps" hidden={!preview.steps.length}>
        {preview.steps.map(({ action, path, detail }, index) => (
          <li key={index}>
            <Badge tone={tones[action]}>{action}</Badge>
            <span>
              <code>{visible(path)}</code> <span class="muted">{detail}</span>
            </span>
          </li>
        ))}
      </ul>
      {preview.cautions.map((caution) => (
        <Notice key={caution} tone="warn">
          {sentence(caution)}
        </Notice>
      ))}
    </>
  );
}

/** Shows what an undo would do, and does exactly that if the user agrees. */
export async function askToUndo(run: string, choice: UndoChoice = {}): Promise<void> {
  const preview = await previewUndo(run, choice);
  if (!preview.has_work) {
    const left = preview.steps.map(({ path, detail }) => `${visible(path)} is left alone: ${detail}`);
    notify("There is nothing to undo.", left.slice(0, 10));
    return;
  }
  await ask({
    title: choice.paths ? "Undo this change?" : "Undo this run?",
    body: (
      <>
        <Steps preview={preview} />
        <p>The present state is saved first, as a new entry in the list of runs. Undoing that entry brings it back.</p>
      </>
    ),
    accept: "Undo",
    danger: true,
    action: async () => {
      const { failures } = await undo(run, choice, preview.plan).finally(reloadAll);
      if (failures.length) notifyError(["Some of it could not be undone:", ...failures].join("\n"));
      else notify("Undone.");
    },
  });
}
