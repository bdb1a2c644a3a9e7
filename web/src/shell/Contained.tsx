import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";

import { Button } from "../ui/Button";
import { Empty } from "../ui/States";

/** Shows a fault in drawing a view, which would otherwise leave it half drawn. */
export function Contained({ children }: { children: ComponentChildren }) {
  const [fault, reset] = useErrorBoundary((error) => reportError(error)) as [unknown, () => void];
  if (!fault) return <>{children}</>;
  return (
    <Empty icon="warning" title="This view could not be drawn">
      <p>If the server was upgraded since this page was opened, reload the page.</p>
      <Button icon="refresh" onClick={reset}>
        Try again
      </Button>
    </Empty>
  );
}
