import { useSearchParams } from "wouter";

/** A screen's settings, kept in the address. An empty value removes its parameter. */
export function useAddress() {
  const [params, setParams] = useSearchParams();
  const change = (values: Record<string, string>, replace = false) => {
    const next = new URLSearchParams(params);
    for (const [name, value] of Object.entries(values)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setParams(next, { replace });
  };
  return [params, change] as const;
}
