import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { asError } from "../lib/errors";
import { Store, useStore } from "../lib/store";
import { ErrorNotice } from "./States";

/** Returns what the field of that name holds, or "". */
export type Fields = (name: string) => string;

export interface Question {
  title: string;
  body: ComponentChildren;
  accept: string;
  decline?: string;
  danger?: boolean;
  /** If this throws, the dialog stays open and shows the error. */
  action?: (fields: Fields) => unknown;
}

interface OpenQuestion extends Question {
  id: number;
  settle: (accepted: boolean) => void;
}

const questions = new Store<OpenQuestion[]>([]);
let lastId = 0;

/** Shows a modal dialog, and says whether the user accepted and the action succeeded. */
export function ask(question: Question): Promise<boolean> {
  return new Promise((resolve) => {
    const id = ++lastId;
    const settle = (accepted: boolean) => {
      questions.set(questions.value.filter((other) => other.id !== id));
      resolve(accepted);
    };
    questions.set([...questions.value, { ...question, id, settle }]);
  });
}

function Dialog({ question }: { question: OpenQuestion }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const close = (accepted: boolean) => {
    dialog.current?.close();
    question.settle(accepted);
  };
  const submit = async (form: FormData) => {
    setBusy(true);
    try {
      await question.action?.((name) => (form.get(name) as string | null) ?? "");
      close(true);
    } catch (thrown) {
      setError(asError(thrown));
      setBusy(false);
    }
  };

  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onCancel={(event) => busy && event.preventDefault()}
      onClose={() => question.settle(false)}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) void submit(new FormData(event.currentTarget));
        }}
      >
        <h2 id={titleId}>{question.title}</h2>
        {typeof question.body === "string" ? <p>{question.body}</p> : question.body}
        {error && <ErrorNotice error={error} />}
        <div class="actions">
          <button type="button" class="button" disabled={busy} onClick={() => close(false)}>
            {question.decline ?? "Cancel"}
          </button>
          <button class={`button primary ${question.danger ? "danger" : ""}`} aria-busy={busy} aria-disabled={busy}>
            {question.accept}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Dialogs() {
  return (
    <>
      {useStore(questions).map((question) => (
        <Dialog key={question.id} question={question} />
      ))}
    </>
  );
}
