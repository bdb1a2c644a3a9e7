import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { hasStatus } from "../api/client";
import { checkToken } from "../api/sandboxes";
import { isWellFormed, setToken, tokenInLink } from "../api/session";
import { asError } from "../lib/errors";
import { reloadAll } from "../lib/resource";
import { Field } from "../ui/Field";
import { ErrorNotice } from "../ui/States";

const refusal = new Error("The server does not accept this token. Use the link that it printed when it last started.");

export function SignIn({ refused }: { refused: boolean }) {
  const [error, setError] = useState(refused ? refusal : undefined);
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => form.current?.querySelector("input")?.focus(), []);

  const signIn = async (typed: string) => {
    const candidate = tokenInLink(typed) ?? typed;
    try {
      if (!isWellFormed(candidate)) throw refusal;
      await checkToken(candidate);
      setToken(candidate);
      reloadAll();
    } catch (thrown) {
      setError(hasStatus(thrown, 401) ? refusal : asError(thrown));
    }
  };

  return (
    <main class="sign-in">
      <form
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          void signIn((new FormData(event.currentTarget).get("token") as string).trim());
        }}
      >
        <img src="/console/icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to hive-launch</h1>
        <Field
          label="Token"
          name="token"
          type="password"
          required
          hint={
            <>
              Paste the link that <code>hive-launch serve</code> printed, or the content of its{" "}
              <code>--token-file</code>.
            </>
          }
        />
        {error && <ErrorNotice error={error} />}
        <button class="button primary">Sign in</button>
      </form>
    </main>
  );
}
