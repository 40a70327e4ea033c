import { useSyncExternalStore } from "react";

function subscribe(listener: () => void) {
  addEventListener("resize", listener);
  return () => removeEventListener("resize", listener);
}

/** A narrow window leaves out the columns that matter least. */
export function useVisibleColumns(hasNamespaces: boolean) {
  const width = useSyncExternalStore(subscribe, () => innerWidth);
  return {
    namespace: hasNamespaces,
    queue: width >= 860,
    why: width >= 1100,
    priority: width >= 1240,
    ran: width >= 960,
    submitter: width >= 1400,
  };
}
