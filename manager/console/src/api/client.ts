// Calls the plugin, with the secret of this run.
import type { Problem, ProblemKind } from "./types";

const SECRET = "kferry-secret";

export class ApiError extends Error implements Problem {
  constructor(
    readonly kind: ProblemKind,
    message: string,
  ) {
    super(message);
  }
}

export function problemOf(error: unknown): Problem {
  return error instanceof ApiError ? error : { kind: "Invalid", message: String(error) };
}

/** Moves the secret from the address to storage, which only pages of this port can read. */
export function takeSecret() {
  const given = new URLSearchParams(location.hash.slice(1)).get("secret");
  if (given === null) return;
  localStorage.setItem(SECRET, given);
  history.replaceState(null, "", location.pathname + location.search);
}

export const secret = () => localStorage.getItem(SECRET) ?? "";

async function call<T>(path: string, init: RequestInit): Promise<T> {
  let response: Response;
  let body: unknown;
  try {
    const headers = { Authorization: `Bearer ${secret()}` };
    response = await fetch(`/api/${path}`, { ...init, headers });
    body = await response.json();
  } catch {
    throw new ApiError("Stopped", "kubectl kferry ui does not answer");
  }
  if (response.ok) return body as T;
  const { kind, message } = body as Problem;
  throw new ApiError(kind, message);
}

export type Input = Record<string, string>;

export const get = <T>(name: string, input: Input = {}, signal?: AbortSignal) =>
  call<T>(`${name}?${new URLSearchParams(input)}`, { signal });

export const send = <T>(name: string, input: Input, method: "POST" | "DELETE" = "POST") =>
  call<T>(name, { method, body: JSON.stringify(input), keepalive: method === "DELETE" });
