import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { get, problemOf, type Input } from "./client";
import type { Overview, Problem } from "./types";

/** The last answer, and why the latest call failed if it did. */
export interface Polled<T> {
  data: T | undefined;
  problem: Problem | undefined;
}

export function usePolled<T>(name: string, input: Input, seconds: number): Polled<T> {
  const key = JSON.stringify([name, input]);
  const { data, error, isPending } = useQuery({
    queryKey: [key],
    queryFn: ({ signal }) => get<T>(name, input, signal),
    refetchInterval: (query) => 1000 * (query.state.error ? Math.min(seconds, 5) : seconds),
  });
  // A query that has never had an answer forgets its error during each new try.
  const [last, setLast] = useState<{ key: string; error: Error }>();
  if (error && error !== last?.error) setLast({ key, error });
  const shown = error ?? (isPending && last?.key === key ? last.error : undefined);
  return { data, problem: shown && problemOf(shown) };
}

export const useOverview = () => usePolled<Overview>("overview", {}, 1);
