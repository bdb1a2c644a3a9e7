import { useEffect, useState } from "preact/hooks";

import { ago, duration } from "../lib/format";

function useNow(interval: number): number {
  const [, redraw] = useState({});
  useEffect(() => {
    const timer = setInterval(() => document.hidden || redraw({}), interval);
    return () => clearInterval(timer);
  }, [interval]);
  return Date.now();
}

/** A number counts the seconds since 1970. */
export function Ago({ time }: { time: string | number }) {
  const now = useNow(20_000);
  const date = new Date(typeof time === "number" ? time * 1000 : time);
  if (Number.isNaN(date.getTime())) return null;
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago(now - date.getTime())}
    </time>
  );
}

/** Counts down to a time of this browser's clock. */
export function Countdown({ to }: { to: number }) {
  return <span class="number">{duration(to - useNow(1000))}</span>;
}
