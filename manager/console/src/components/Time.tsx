// Times that go on counting, on one timer for the whole page.
import { useSyncExternalStore } from "react";
import { duration } from "../format";

const listeners = new Set<() => void>();
let now = Date.now();

setInterval(() => {
  now = Date.now();
  for (const listener of listeners) listener();
}, 1000);

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useNow = () => useSyncExternalStore(subscribe, () => now);

export function Age({
  since,
  plus = 0,
  suffix = "",
}: {
  since: string;
  plus?: number;
  suffix?: string;
}) {
  const text = useSyncExternalStore(subscribe, () =>
    duration(plus + (now - Date.parse(since)) / 1000),
  );
  return (
    <time dateTime={since} title={since}>
      {text + suffix}
    </time>
  );
}
